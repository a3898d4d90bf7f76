"""How English announces a secret. The patterns are verbose, and ignore case."""

#: Text with none of these announces nothing.
STEMS = (
    "pass",
    "pw",
    "key",
    "token",
    "secret",
    "pin",
    "cv",
    "security",
    "ssn",
    "social",
    "card",
    "national",
    "ni n",
    "id card",
    "tax id",
)

PASSWORD = r"""pass(?:word|wd|phrase|code)s?(?![a-z]) | (?<![a-z])pwd?(?![a-z]) | (?<=_)pass(?![a-z_])
    | (?<![a-z])(?:api|access|secret|private|licen[cs]e)[ _-]?key(?![a-z]) | client[ _-]?secret(?![a-z])"""
#: These have other meanings too.
KEY = r"(?<![a-z])(?:pass|key)(?![a-z]) | (?:token|secret)(?![a-z])"
CODE = r"(?<![a-z])(?<!gpio\ )(?:pin|cvv2?|cvc|security\ code)(?![a-z])"
DOCUMENT = r"""(?<![a-z])(?:ssn|social\ security|my\ social|national[ _](?:id|insurance)|ni(?=\ n)|passport
    |id\ card|tax\ id)(?![a-z])"""
CARD = r"(?<![a-z])card(?![a-z])"
NUMBERED = r"[ _]?(?:number|no\b\.?|code|\#)"

#: Between a cue and its value.
LINK = r"""(?:\ (?:for|of|to|on|at)(?:\ [\w@.'-]{1,40}){1,6}?)??
    (?:[ ]?[:：]|,|['’]s|\ (?:is|are|was|(?:will|should|must)\ be|(?:has\ been\ )?(?:changed|set|reset)\ to))
    (?:\ (?:now|still|just|actually))?[:,]?\s{1,9} | \ (?:to|from|as)\ """
#: Ends a link that offers the value itself.
IS = r"(?:\bis|\bwas|['’]s|\bbe|\bnow|\bstill|\bjust|:)[:,]?\s+"
#: Between a value and its cue.
NAMING = r"\ (?:is|was|as)\ (?:my|the|our|your)\ (?:[\w-]+\ ){0,2}"
ANOTHER = r",?\ (?:and|or|to|not)\ "
#: Shows that a number is a quantity.
UNIT = r"\ ?(?:%|(?:char(?:acter)?s?|digits?|bits?|bytes?|letters?|days?|dollars?|euros?|a\ month|tokens?)\b)"
WORD_FOLLOWS = r"\ [a-z]"
#: Ends the text before a long number that is only a reference.
REFERENCE = r"""(?<!pay\ for\ the\ )(?:order|tracking|invoice|ticket|booking|transaction|serial|imei
    |reference|part)[ _]?(?:number|no\.?|id|code)?(?:\ is)?[\s:\#="']*"""

#: A password of plain words, up to the end of its clause.
PHRASE = r"""[a-z]{3,30}(?:[ -][a-z]{3,30}){0,5}?
    (?=[.,;!?)"](?!\w)|[ ]*(?:\n|$)|\ (?:and|but|so|please|thanks|thx|if|btw|ok|for|lol)\b)"""
#: What people say about a password, rather than the password.
REMARK = r"""\w+(?:ed|ing|[ai]ble|less|ient|ally|ely|tly|-only|-sensitive) | not | too | very | wrong
    | weak | strong | secure | safe | (?:in)?correct | (?:in)?valid | right | fine | okay | long | short
    | simple | easy | hard | bad | good | gone | lost | stolen | broken | forgotten | unknown | reset
    | old | new | the | empty | blank | null | none | true | false | str | string | text | unique
    | private | different | something | same | what | that | this | your | you | with | from | only | also
    | still | just | now | here | there | set | sent | kept | secret | insecure | important | optional
    | mandatory | necessary | complex | hidden | visible | about | due | enter"""
