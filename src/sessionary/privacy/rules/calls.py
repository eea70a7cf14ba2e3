"""Credentials that code passes by position, with no name beside them."""

from sessionary.privacy.rules.conventions import cautious, convention, followed_by, token
from sessionary.privacy.rules.names import Strength

_STRING = r"""(?:"[^"\n]{0,80}"|'[^'\n]{0,80}'|\$?[\w.]{1,40})"""
_TYPING = r"\.(?:fill|type|send_?[kK]eys)\("
_BEFORE_QUOTE = r"""(?=b?["'])"""


RULES = [
    convention(
        "IDENTIFIED |identified by |identified with ",
        r"""(?i)identified (?:with \w+ )?by (?:password )?(?='|\S{0,80}\d\S{0,80};)""",
    ),
    convention("PASSWORD '|with password '|encrypted password '", r"(?:\w+ )??(?i:password) "),
    convention("ConvertTo-SecureString ", rf"\S+ (?:-\w+ ){{0,8}}{_BEFORE_QUOTE}"),
    cautious(
        "auth=(|auth = (|auth: [|auth(|Auth(|uthenticate(|uthentication(|uthenticationToken("
        "|redential(|redentials(|login(|Login(|bind(|bind_s(|algoliasearch(",
        rf"\w+(?: ?[=:] ?)?[(\[]{_STRING}, ?{_BEFORE_QUOTE}",
    ),
    cautious(
        "onnect(|.begin(|ndPassword(|superuser(|create_user(",
        rf"[\w.]+\((?:{_STRING}, ?){{1,4}}(?={_STRING}\)){_BEFORE_QUOTE}",
    ),
    cautious(
        "getConnection(|mysqli(|mysqli_connect(|PDO(|Sequelize(|PlainAuth(",
        rf"\w+\({_STRING}, ?{_STRING}, ?{_BEFORE_QUOTE}",
    ),
    cautious(
        'assword\')|assword")|assword]|assword"]',
        rf"""\w+["'\])]+(?:{_TYPING}|, ){_BEFORE_QUOTE}""",
    ),
    cautious(
        "assword' }|assword\" }|assword', {|assword/",
        rf"\w+[^\n.;]{{1,24}}{_TYPING}{_BEFORE_QUOTE}",
    ),
    cautious('textbox "', r'textbox "[^"\n]{0,40}(?i:password)\W{0,2}"(?: \[[\w=]+\])*: '),
    cautious("#password", rf"""#\w+["'], ?{_BEFORE_QUOTE}"""),
    cautious(
        "jwt.sign(|jwt.verify(|jwt.encode(|jwt.decode(|createHmac(",
        rf"[\w.]+\((?:{_STRING}|\{{[^{{}}]{{0,200}}\}}), ?{_BEFORE_QUOTE}",
    ),
    token('"Bearer", ', r'"Bearer", '),
    token("Client(", r"""Client\(["']([A-Za-z0-9]{24,200})["'][,)]"""),
    followed_by(  # Java takes passwords as arrays. It keeps alphabets in them too.
        '".toCharArray()', r'"(?![^"]*(?:56789|BCDEF|bcdef))([^\s"]{1,128})', Strength.SECRET
    ),
    cautious(
        "hmac.new(|Fernet(|AES.new(|crypt.hash(|hashSync(|hashpw(|Hash::make(|bcrypt("
        "|assword_hash(|asswordEncoder.encode(|asher.hash(|argon2.hash(",
        rf"[\w.:]+\({_BEFORE_QUOTE}",
    ),
    convention(  # A wallet's key looks like a hash.
        "Wallet(|ToAccount(|from_key(|PK=",
        r"""\w+[(=]["']?((?:0x)?[0-9a-fA-F]{64})\b""",
        Strength.TOKEN,
        "private-key",
    ),
]
