"""Credentials among the arguments of commands."""

from sessionary.privacy.rules.conventions import ARGUMENTS, cautious, convention, flag, token
from sessionary.privacy.rules.names import Strength

RULES = [
    flag("mysql|mysqldump|mysqladmin|mysqlimport|mysqlsh|mariadb|mariadb-dump", r"-p(?=\S)"),
    flag("7z|7za|rar|unrar", r"-p(?=\S)"),
    flag("sshpass|mongo|mongosh|mongodump|mongorestore|mongoexport|cqlsh|cypher-shell", "-p ?"),
    flag("login|twine upload|xfreerdp|ncftp|rdesktop|cmdkey|keychain", "-p[ =]|/p:|/pass:"),
    flag("signtool|signtool.exe", "/p "),
    cautious("+login |AT+CWJAP=", r'\+login \S{1,80} |AT\+CWJAP="[^"\n]{1,64}",'),
    flag("redis-cli|valkey-cli", "-a "),
    flag("sqlcmd|bcp|osql|zip|unzip|ipmitool|mosquitto_pub|mosquitto_sub", "-P ?"),
    flag("ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami|add-generic-password", "-w "),
    flag("ssh-keygen", "-[NP] "),
    flag("openssl", "-[kK] "),
    convention("-passin |-passout |-pass ", r"""\S+ ["']?pass:"""),
    flag("snmpwalk|snmpget|snmpset", "-[cAX] ", Strength.SECRET),
    flag("secret set|secret put", "(?:-b|--body)[ =]"),
    flag("keyvault secret set", "--value[ =]", Strength.SECRET),
    cautious(
        "put-parameter ",
        rf"\S+(?=[^\n]{{0,300}}(?i:secure|pass|secret|token|key)){ARGUMENTS}--value[ =]",
    ),
    flag("vault login|operator unseal|bw unlock", r"(?=[^\s=]{1,200}+=*(?:\s|$))", Strength.SECRET),
    flag("auth init|login|nuget push", r"-[tk] |(?<=login )(?=\w{32})", Strength.TOKEN),
    flag("curl", r"-u[\w.@-]{1,80}:", Strength.SECRET),
    flag("mc alias set|mc config host add", r"http\S{1,200} \S{1,80} "),
    cautious('send "|sendline(', r"""\w+[ (]b?["']([^\s"']{1,128})(?:\r|["']\))"""),
    flag("rabbitmqctl", r"(?:add_user|change_password) \S{1,80} "),
    flag("htpasswd", r"-\w*b\w*(?: +\S{1,200}){1,2} +(?='|\S{1,200} *(?:$|[\r\n|;&>`\"]))"),
    convention("sqlplus |expdp |impdp ", r"\w+ (?:-\w+ ){0,8}\w{1,40}/([^\s@]{1,128})"),
    cautious(  # A user, and then the password.
        "net user |wpa_passphrase |basic_auth |http-basic.", r"(?:net )?\S{1,80} \S{1,80} "
    ),
    cautious("SETUSER ", rf"\w+{ARGUMENTS}>"),
    cautious(  # An account and its password, as people jot them down.
        "root/|admin/|root:|admin:|root / |admin / ",
        r"(?<![\w/.:~-])\w+(?: / |[/:](?=[^\s/:]{0,60}[A-Z!#$^*+])|:(?=[a-z_]{5,40}\d{2,4}\s))"
        r"(?=[^\s/:]{8,60}(?:\s|$))",
    ),
    flag("useradd|usermod", "-p ", Strength.SECRET),
    cautious("/user:", r"\S{1,80} "),
    cautious(
        " -u | -U | -a | --user | --user=| --proxy-user | --auth ",
        r""" \S+?[ =](?:"[^\s:%"]{1,80}[:%]([^"\n]{1,200})"|'[^\s:%']{1,80}[:%]([^'\n]{1,200})'"""
        r"""|[\w.@\\$-]{1,80}[:%,](?!\d+\s|//))""",
    ),
    cautious(  # Whatever the command, but `-p` also gives ports and names.
        " -u | -U ", r""" -\w \S{1,80} -[pP] (?=["']|\S{0,60}[A-Z!#^*+])"""
    ),
    token(" -u | --user ", r""" \S+ ["']?([\w-]{16,200}):"""),
    convention(
        "echo |printf ",
        r"""\w+ (?=[^\n|]{1,200}+\|[^\n|]{0,120}?(?:sudo -\w*S|passwd\b|-stdin|kinit))"""
        r"""(?:-\w |["']%s\s?["'] )?(?:["']?\w+:(?=[^\n]{0,200}chpasswd))?""",
    ),
    cautious(  # A value that is sent where secrets are kept.
        "echo |printf ",
        r"""\w+ (?:-n |["']%s\s?["'] )?(?=[^\s|>=]{6,200}+=*+["']? """
        r"(?:>>? ?\S{0,200}?(?i:token|secret|passw)|\|[^\n|]{0,80}?"
        r"(?:-token|secrets? (?:create|set|put|versions)|env add|base64(?! -[-dD]))))",
    ),
    flag("sudo -S|kinit|passwd|login", "<<< ?"),
]
