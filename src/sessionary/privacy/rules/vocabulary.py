"""The words by which names and values are judged, in lower case."""

from sessionary.privacy.patterns import words

FOREIGN_PASSWORD = (
    "passwort|kennwort|wachtwoord|contraseña|contrasena|senha|mot de passe|hasło|haslo|lösenord"
    "|parola|şifre|salasana|heslo|jelszó|adgangskode|passord"
    "|pasword|passwrod|passowrd"  # Slips of the finger.
    "|пароль|Пароль|ПАРОЛЬ|密码|密碼|口令|パスワード|비밀번호"
)
FOREIGN_SPELLINGS = sorted(
    {
        spelling(word)
        for word in FOREIGN_PASSWORD.split("|")
        for spelling in (str.lower, str.capitalize, str.title, str.upper)
    }
)
"""For cues. In a pattern, so many first letters would slow the building of every state."""
PASSWORD_WORDS = words("password passwd passphrase passcode pass pwd pw pswd psk pin mnemonic")

SECRET_QUALIFIERS = words("""
    api access secret private priv auth app application client consumer master admin service account
    signing sign encryption encrypt crypto cipher hmac jwt aes license licence shared subscription
    deploy write ingest server webhook session bearer refresh personal bot sdk integration
    activation recovery unseal root storage preshared functions developer hardcoded leaked exposed
""")
"""These make a `key` a credential."""

PUBLIC_QUALIFIERS = words("""
    public pub socket websocket publishable site host cache idempotency primary foreign partition
    sort row object s3 map hash index lookup query storage unique dedupe dedup group page
    next prev continuation pagination cursor sync cancel cancellation max min num total input output
    eos bos pad unk sep cls mask stop start end first last lock gpg pgp issue project
    translation i18n message render compiler second third final
""")
"""These make a `key` or a `token` harmless."""

SWITCHES = words("is has use show hide require requires need needs no allow enable disable forgot")

CONDITIONS = SWITCHES | words("with without by invalid missing wrong incorrect current")
"""These make a name harmless, as in `withToken`, but not a phrase: "with token …"."""

NEUTRAL_SUFFIXES = words("""
    value val string str text plain plaintext raw data base b64 base64 hex encoded bytes old new
    prod production dev development test staging stage live local qa primary secondary backup
    confirm confirmation again repeat v default override ro rw current previous
""")

DESCRIBING_SUFFIXES = words("""
    id ids name names file files path dir directory url uri endpoint host port type types kind
    length len size count limit min max ttl expiry expires expiration at timeout lifetime age header
    field label prompt hint placeholder pattern regex format policy method mode provider ref arn env
    var variable prefix suffix version algorithm alg fingerprint thumbprint digest checksum sha
    error message required enabled usage budget index address user username email class store
    manager strength rules input title description scope source location command chars charset
    characters alphabet
""")

STAND_INS = words("""
    your yours example sample placeholder dummy fake redacted changeme change replace insert enter
    here todo tbd fixme hidden masked omitted removed mock stub foo bar baz xxx xxxx
""")
"""A value made of words is no credential if it has one of these."""

SENTENCE_WORDS = words("""
    the a an is are was be must should can cannot not no to of for in on at and or with this that
    please you it if too do does has have will from by de du la le ein eine
""")

PREDICATES = SENTENCE_WORDS | words("""
    blank short long shorter longer longest weaker stronger fine okay right safe unsafe good bad
    better best worse poor simple complex easy hard unique common known unknown gone lost sent kept
    shown seen taken chosen written forgotten stolen broken given there below above elsewhere
    somewhere ready stale fresh clear cleartext visible obsolete inaccurate accurate alphanumeric
    lowercase uppercase ascii unicode bcrypt scrypt what which that mine ours theirs them enough
    something anything nothing everything whatever different similar same alone itself first last
    next later today down over done open free legit bogus garbage overkill twice once only
""")
"""What a sentence says of a password without giving it. Regular endings need no entry."""

ORDINARY = (
    PASSWORD_WORDS
    | STAND_INS
    | words("""
    true false yes no on off none null nil undefined empty unset unknown default auto required
    optional enabled disabled string str text number int integer bool boolean bytes object any
    varchar char unicode value values data input output result config settings options params args
    env environment self this user users username name admin administrator root guest test tests
    testing demo dev development prod production staging local localhost main master secret secrets
    token tokens key keys apikey api auth access refresh bearer basic digest oauth jwt session
    cookie credential credentials login private public client server service app application my some
    super very new old current valid invalid wrong correct incorrect expired missing provided given
    stored saved hashed hash encrypted generated random strong weak secure insecure plain plaintext
    postgres postgresql mysql mariadb redis mongo mongodb rabbitmq minio database db docker tls ssl
    cert file path id type field form reset changed updated failed failure success passed skipped
    error ok include omit same origin read write inherit prompt external internal message response
    request header manager store vault ref not set needed unchanged protected sensitive confirm
    function await async return lambda pending always never option argument parameter instead
    authentication authorization unauthorized unavailable unauthenticated configuration
    notimplemented real anonymous description label account email keyring keychain latest pref a x
""")
)
"""What settings, types and prose say where a credential might stand."""

ID_PREFIXES = words("""
    toolu srvtoolu mcptoolu tooluse tool call msg req resp rs fc ctc ws chatcmpl cmpl run step
    thread asst file batch vs ft gen item evt event cus pi ch py in il sub si price prod acct txn pm
    seti cs ba card src tr po re pk pub user usr org proj prj team dpl job task trace span ses prt
    pid sess session conv id uid ord order inv doc img node commit build index chunk main vendor sha
    sha1 sha256 sha384 sha512 md5 h1 nonce tmp temp test cache bafy request response message
    customer cust account payment pay invoice charge refund transaction tx shipment product sku
    ticket issue comment post note page block asset media video image upload object blob record row
    snapshot snap backup deploy deployment release version rev model dataset workspace workflow wf
    agent app env instance container worker queue chat channel group member tenant device hash
    digest checksum etag uuid guid ref export report table db data log ext br ep cmt rec toolcall
""")

HARMLESS_LABELS = words("""
    id ids uid uuid guid ulid cuid nanoid ksuid cid oid sha hash hashes digest checksum sum md
    integrity etag fingerprint thumbprint nonce cursor public pub pubkey publishable ssh ecdsa nistp
    ed rsa commit revision rev version build trace span request correlation idempotency address addr
    wallet tx txid transaction signature sig signed certificate cert cache page continuation state
    challenge ipfs mint program sitekey site verification dkim pin blob image encrypted ciphertext
    iv kid x y n file document folder video slug ref name alphabet charset chars characters h amz
    tag enc gcm peer marker next offset mappings wamid
""")
"""A random-looking string after one of these is an id, a hash or public."""
