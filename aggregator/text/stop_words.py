"""English stop lists. Each longer list builds on a shorter one."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Ignored when a sentence is compared with its headline.
SMALL_WORDS = _words(
    """a an and are as at be by for from had has have in is it its of on or s that the this to was were will with"""
)
_COMMON = SMALL_WORDS | _words(
    """about after again against all also am amid any because been before being between both but can could did do does
    during each even further having he her here him his how i if into just ll m may me might more most much my no nor
    not now off once only other our out over own per re same she should so some still such t than their them then there
    these they those through too under until up us ve very via vs we what when where which while who whom why would yet
    you your"""
)
# Words of grammar, which state no fact that needs a source.
FUNCTION_WORDS = _COMMON | _words(
    """above according across ahead along already although among another anyone anything around behind below beside
    besides beyond cannot d despite either ever every everyone everything few however inside instead itself many
    meanwhile must neither nobody none one onto others outside several shall since someone something themselves though
    throughout toward towards unless unlike upon versus whereas whether whose within without"""
)
# Words that say nothing about which event an article reports.
STOP_WORDS = _COMMON | _words(
    """doing don down friday get gets got isn monday new really report reportedly reports said saturday say says source
    sources sunday thursday tuesday wednesday"""
)
# Words that headlines on any subject use.
HEADLINE_WORDS = _words(
    """afp allows ap back big call calls comes day days end ends facts finds first go going last latest make makes man
    near news next people plan plans reuters set show shows slams start starts take takes three time today top two use
    using want wants way week year years"""
)
