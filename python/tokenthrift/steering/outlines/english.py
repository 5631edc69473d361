"""The English that an outline may keep.

Words that are also common names or passwords, such as "mark", "page" and "admin", stay out.
"""

# fmt: off


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


GRAMMAR = words("""
    a already an and are as at be because been but by can can't cannot could couldn't did didn't
    do does doesn't don't for from had has have if in into is isn't it its must no nor not of on
    or should than that the this to too was wasn't were when while with without would
""")

# They say how something went, so they are kept in any place.
VERDICTS = words("""
    aborted authentication denied deprecated error exceeded exception exists expired failed
    failure fatal forbidden found incorrect invalid malformed mismatch missing refused rejected
    required revoked timeout unauthorized unavailable undefined unknown unset unsupported
    warning
""")

# After one of these, a line keeps only its grammar and verdicts.
SECRET_WORDS = words("""
    apikey auth bearer cookie credential credentials dsn key keys otp pass passcode passphrase
    passwd password pin pwd secret secrets token tokens
""")

# The next word is a value.
INTRODUCERS = words("""
    account author by called client customer employee got login name named owner patient person
    recipient role tenant user username value
""")

WORDS = GRAMMAR | VERDICTS | SECRET_WORDS | INTRODUCERS | words("""
    abort about access accessible acquire action active add address after again agent all
    allocate allow allowed already also ambiguous another any application applied apply archive
    argument arguments array assert assertion assign assignment attached attempt attempts
    attribute authenticate authorization available backend bad before behind being between
    binary bind blocked body boolean bound bounds branch broken bucket buffer build built busy
    bytes cache call callable cancelled capacity certificate change changed changes channel
    character check checksum circular class closed cluster code collect collecting collection
    column command commit compatible compilation compile compiler complete config configuration
    configure configured conflict conflicting conflicts connect connected connection connections
    consent constraint container content context conversion convert copy corrupt corrupted
    create created current cycle daemon data database deadline deadlock declaration declared
    decode default defined definition delete deleted dependencies dependency deploy deployment
    descriptor destination detached detected device directory disabled disk display diverged
    division document domain down download driver duplicate during either element empty enabled
    encode encoding end endpoint engine enough entity entry environment errors establish event
    exceeds executable execute executed execution exhausted exist existing exit exited expected
    expects export expression extension external externally-managed-environment fail failing
    fails failures fault fetch field file files filesystem find first fix flag folder foreign
    form format full function gateway generate generated given handle handler handshake hash
    header headers histories host identifier identity illegal image implemented implicit import
    incompatible incomplete inconsistent indent indentation index initialize initialized input
    insert install installation installed instance insufficient integer integrity interface
    internal interpreter interrupted issuer item iterable job killed label large later left
    length level library limit limits line linker list listening literal load loaded loading
    local locate location lock locked logged lookup many match matches matching maximum member
    memory merge message metadata method migration migrations minimum mode model module modules
    more mount multiple namespace needed needs network never new node non-zero none note null
    number object older one only open opening operand operation operator option options order
    out outdated output outside overflow overloaded overwritten package packages parameter
    parameters parse parsing passed patch path pattern payload payment peer pending permission
    permissions permitted pipe platform please plugin pointer policy pool port positional
    process project property protocol provide provided provider proxy query queue quota range
    rate reach reached read read-only reading ready reason rebase received record records
    recursion reference refresh registered registry relation release remote remove removed
    repository request requested requests require requirement requirements requires reset
    resolution resolve resolved resource response restart result results retries retry return
    returned route row rule run running runtime satisfied satisfies schema scope script
    segmentation send server service session set setting settings setup shared signature size
    socket source space specified stack stale start started stash state statement status stopped
    storage stream string subscriptable such support supported symbol sync syntax system table
    takes target task template temporarily temporary terminated test tests text thread throttled
    time timed tool transaction tree try type unable unauthenticated unbound uncommitted
    undeclared unexpected unhandled uninitialized unique unmet unprocessable unreachable
    unrecognized unrelated unresolved untracked up update updated upgrade upload upstream usage
    use used using valid validate validation variable verification verify version versions
    violates violation volume wait waiting worker working workspace writable write writing wrong
    yet you your zero
""")
