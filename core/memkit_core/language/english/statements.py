"""How English states facts about people. See `language.base.Statements`."""

SPELLINGS = {
    "I am": "i'm, im",
    "I have": "i've, ive",
    "we are": "we're",
    "we have": "we've",
    "he is": "he's, hes",
    "she is": "she's, shes",
    "it is": "it's",
    "name is": "name's",
    "can not": "can't, cant, cannot",
    "do not": "don't, dont",
    "does not": "doesn't, doesnt",
    "is not": "isn't, isnt",
    "are not": "aren't, arent",
    "have not": "haven't, havent",
    "has not": "hasn't, hasnt",
    "favorite": "fav, fave",
    "love": "luv, loove, looove",
    "allergic": "alergic, allergik",
    "girlfriend": "gf",
    "boyfriend": "bf",
}
REWRITES = [
    (r"'s(?= (?:an? | called | named | allergic | from | not | \d+)\b)", " is"),
    (r"^(?:here'?s )?(?:my )?(name | e-?mail | phone(?: number)? | address | age | city):", r"my \1 is"),
    (r"^its\b", "it is"),
    (r"^this is (?=\w+ (?:from | here)\b)", "I am "),
    (r"^(?!it\b | th(?:is | at)\b)([\w ]{1,40}) is (my favou?rite \w+)$", r"\2 is \1"),
    (r"^as (an? {DIET})$", r"I am \1"),
    (r"^(?:the name is | my names(?! are))", "my name is"),
]

# The following patterns tell whom the clause is about.

_WHICH = r"""(?:(?:new | oldest | eldest | youngest | baby | twin | close | good | lovely | pet
        | \d+[- ]year[- ]old) )?"""
SUBJECTS = [
    r"(?P<called>{PROPER} | {GIVEN_NAME}) is (?:my | our) {_WHICH}(?P<relative>{PERSON})(?={END})",
    r"""(?:this is )?(?:my | our) {_WHICH}(?P<relative>{PERSON})\b(?:,? (?P<called>{PROPER} | {GIVEN_NAME}\b
            | (?!{FUNCTION}\b)[a-z]+(?<!ly)(?<!s)(?= (?:is an? | lives | works | loves | likes)\b)),?)?
        (?: who\b)?""",
    r"(?:(?:my \w+ | me) and (?:my \w+ | i)(?= ) | i | we)(?P<speaker>)\b(?!')",
    r"(?:my | our)(?P<speaker>)(?P<owner>)\b",
    r"(?:she | he)(?P<other>)\b",
    r"(?:her | his)(?P<other>)(?P<owner>)\b",
    r"(?P<stranger>{PROPER})(?='s | \ (?:\w+s | moved | joined | now)\b)",
]
SOMEONE_ELSE = r"^(?:the | s?he | they | {GIVEN_NAME})\b(?!.*\b(?:i | we)\b)"
POSSESSIVE = "'s"
SUBJECTLESS = r"""^(?:just | recently)?\ ?(?:(?:moved | relocated) (?:to | from | back) | allergic to
        | (?:started | got | landed) a new job
        | based in | (?:currently | now) living in | (?:not a | big | huge) fan of | call me | name is
        | you can call me | everyone calls me | (?:you can )?(?:reach | e-?mail | contact | text) me)\b"""
THIRD_PERSON = [
    ("(?:the )?user's ", "my "),
    (r"(?:the )?user\b", "I"),
    (r"(?=\w+(?:s | ed)\b)", "I "),
    (r"(?={RELATIVE}\b | name\b)", "my "),
    (r"(?=[\w-]+\W*$)", "I am "),
    (r"(?=(?:[\w-]+ ){1,3}allerg(?:y | ies)\W*$)", "I have a "),
    ("allerg(?:y | ies): ", "I am allergic to "),
]
CONTEXT = r"""^for (?!me | now | years | a while | some | sure | example | instance)
    (?P<context>(?:the | my)?\ ?{WORDS})(?:$ | ,? (?=i | my))"""

# The following patterns read the rest of the clause, after its subject.

_ADVERB = r"""really | actually | currently | now | also | still | just | recently | finally | absolutely
    | totally | strongly | definitely | honestly | simply | generally | usually | mostly | mainly | always
    | already | both | all | severely | highly | very | super | extremely | deathly | mildly | slightly
    | kinda | kind of | quite | truly | even | particularly | especially | officially | much | greatly
    | strictly | only(?= speak | \ eat) | do(?= (?:love | like | have))"""
_AUXILIARY = "am | is | are | have | has | do | does | can"
FILLER = r"^((?:{_AUXILIARY}) (?:not )?)?(?:{_ADVERB} )+"
NOT = r"""^(?:(?:do | does) not | not | never | no longer | used to)[ ]
    | ^((?:'s .+? )?{_AUXILIARY} )(?:not | no longer)\ """
NOW = r"(?<!years )(?<!months )(?<!year )\bnow\b"
_BEFORE_NAME = r"""(?=\ (?!york | zealand | jersey | mexico | delhi | orleans | england | years?\b | age\b)
    (?:[\w-]+ ){0,3}[\w-]+(?: is\b | \ are\b | :))"""
NEWEST = r"""'s (?!(?-i:New [A-Z][a-z]))
    (?:(?:brand[- ])?new | newest | current | present | latest | updated){_BEFORE_NAME}"""
FORMER = r"""'s (?!(?-i:Old [A-Z][a-z]))
    (?:old | former | previous | prior | earlier | past | outdated){_BEFORE_NAME}"""
LONG_AGO = r"\b(?:when (?:i | we | he | she) (?:was | were) | as a (?:kid | child | teen))\b"
ANY_MORE = r"\b(?:any ?more | any longer | no longer | used to)\b"

_BE = r"(?:(?:am | is | are | be) )?"
_IS = r"(?: is | \ are | :)(?: (?:now | actually | still | currently | definitely | probably))?"
_HAVE = "(?:have | has)(?: got)?"
_HAS_BEEN = "(?:am | is | are | have been | has been)"
_LIVE = r"""(?:lives? | resides? | (?:{_HAS_BEEN} )?living | {_HAS_BEEN}?\ ?(?:based | located)
        | (?:have | has) lived)"""
_WORK = r"""(?:works? | (?:{_HAS_BEEN} )?(?:working | employed) | (?:have | has) worked)
    (?: remotely | \ (?:full | part)[- ]time)?"""
_DONE = "(?:(?:have | has) )?"
_STRONG = """(?:an? )?
    (?:(?:strong | deep | severe | extreme | intense | real | serious | mild | bad | huge | big) )?"""
_AGED = r"(?:\d+[- ]years?[- ]old )?"
_NO_CLUB = r"""(?!the\b | .*(?:club | association | society | team | gym | group | class)
        | (?:facebook | instagram | twitter | tiktok | tinder | reddit | discord | zoom))"""

STATES = [
    r"'s (?:full | real)?\ ?name{_IS} <name:NAME>",
    "{_BE}(?:called | named) <name:NAME>",
    "name is <name:NAME>",
    "(?:(?:you can )?call me | everyone calls me | go(?:es)? by | prefer to be called) <alias:NAME>",
    r"{_LIVE} (?:here | out | over | alone | with my \w+)?\ ?in (?:an? [\w -]{3,30} in )?<home:PLACE>",
    "{_LIVE} (?:at | on) <address:ADDRESS>",
    "'s (?:home | house | apartment | flat){_IS} in <home:PLACE>",
    r"""(?:{_BE}(?:originally )?from | (?:originally )?comes? from | grew up in
            | was raised in)\ <hometown:PLACE>""",
    "was born in <birth_year:YEAR>",
    "was born in <birthplace:PLACE>",
    "was born on <birthday:DATE>",
    r"{_WORK} as (?:an? | the)?\ ?<job:ROLE> (?:at | for) <employer:FIRM>",
    r"{_WORK} (?:at | for) <employer:FIRM> as (?:an? | the)?\ ?<job:ROLE>",
    r"{_WORK} as (?:an? | the)?\ ?<job:ROLE>",
    "{_WORK} (?:at | for) <employer:FIRM>",
    "{_WORK} for <employer:ONESELF>",
    "{_WORK} in <field_of_work:FIELD>",
    r"teach(?:es)? (?:\w+ )?at <employer:FIRM>",
    "(?:am | is | be) an? <job:STUDENT> at <school:FIRM>",
    "(?:am | is | be) an? <age:AGE>[- ]years?[- ]old <job:TRADE> (?:based | living) in <home:PLACE>",
    "(?:am | is | be) an? <age:AGE>[- ]years?[- ]old <job:TRADE>",
    r"(?:am | is | be) (?:an? | the)?\ ?{_AGED}<job:TRADE> (?:at | of | for) <employer:PROPER_FIRM>",
    "(?:am | is | be) an? <job:TRADE> (?:at | working (?:at | for)) <employer:FIRM>",
    "(?:am | is | be) an? {_AGED}<job:TRADE> (?:based | living) in <home:PLACE>",
    "(?:am | is | be | have been | has been) an? <job:TRADE>",
    "'s (?:(?:job | work){_IS} (?:at | with) | (?:company | employer){_IS}) <employer:PROPER_FIRM>",
    r"<employer>(?:am | is) <job:RETIRED>(?: now | \ these days)?$",
    "'s (?:job | occupation | profession | job title){_IS} (?:an? )?<job:TRADE>",
    "(?:stud(?:y | ies) | {_BE}studying) (?:{WORDS} )?at <school:PROPER_FIRM>",
    r"(?:am | is | (?:have | has)?\ ?turned) <age:AGE>",
    "'s (?:e-?mail | email address | e-mail address){_IS} <email:EMAIL>",
    """'s (?:phone | cell | mobile | (?:(?:phone | cell | mobile | cell phone) )?(?:number | no | #))
        {_IS} <phone:PHONE>""",
    "(?:you can )?(?:reach | e-?mail | contact) me (?:at | on) <email:EMAIL>",
    "(?:you can )?(?:reach | call | text | contact) me (?:at | on) <phone:PHONE>",
    r"'s (?:home | street)?\ ?address{_IS} <address:ADDRESS>",
    r"'s (?:birthday | date of birth | dob){_IS} (?:on | in)?\ ?<birthday:DATE>",
    "{_BE}allergic to <allergy:SUBSTANCE+>",
    "{_HAVE} {_STRONG}allerg(?:y | ies) to <allergy:SUBSTANCE+>",
    "{_HAVE} {_STRONG}<allergy:ALLERGEN+> allerg(?:y | ies)",
    "{_BE}(?:an? )?(?:strict )?<diet:DIET>",
    "(?:have | has) been (?:an? )?<diet:DIET>",
    "(?:follows? | eats? | keeps? | {_BE}on)(?: an?)?(?: strict)? <diet:DIET>",
    "follows? an? (?:strict )?<diet:ALLERGEN> diet",
    "(?:am | is) <marital_status:MARITAL>$",
    "(?:takes? | {_BE}(?:taking | on)) <medication:MEDICINE+>",
    "speaks? (?:fluent )?<language:LANGUAGE+>",
    "(?:am | is) married to <partner:PROPER_NAME>",
    r"""(?:{_HAVE} )?(?:an? | one) (?:\w+ )??<relative:PERSON>(?:,? (?:named | called) | \ whose name is)
        \ <called:NAME>""",
    r"{_HAVE} (?:an? | one) (?:\w+ )??<relative:PERSON>,? <called:PROPER_NAME>$",
    "{_HAVE} {COUNT} <relative:PERSON>s(?:,? (?:named | called) | [,:]) <called:PROPER_NAME+>",
    "{_HAVE} <number_of_children:COUNT> (?:kids | children)",
    "{_HAVE} <owns:BELONGING> (?:named | called) <pet:NAME+>",
    "{_HAVE} <owns:BELONGING+>",
    "{_HAVE} (?:an? | one) <relative:PERSON>$",
    "(?:owns? | drives? | keeps? | uses? | 's (?:phone | car | laptop){_IS}) <owns:BELONGING+>",
    r"owns? (?:an? | (?=two | three | \d))<owns:SUBSTANCE>",
    "drives? an? <owns:SUBSTANCE>",
    "prefers? to (?:avoid | stay away from) <avoids:TASTE+>",
    "prefers? not <avoids:TASTE>",
    "prefers? <likes:THING> for <context:SETTING>",
    r"prefers? <likes:THING> to \w+$",
    """(?:loves? | likes? | enjoys? | adores? | prefer | prefers(?! {PROPER}$)
            | (?:have | has) (?:loved | enjoyed)) <likes:TASTE+>""",
    """{_BE}(?:{_STRONG}fan of | (?:big | huge) fan of | into | passionate about | fond of | obsessed with
            | crazy about) <likes:TASTE+>""",
    "{_HAVE} {_STRONG}(?:preference | passion) for <likes:TASTE+>",
    "(?:hates? | dislikes? | detests? | loathes? | despises?) <dislikes:TASTE+>",
    """{_HAVE} {_STRONG}
        (?:aversion | dislike | distaste | disdain) (?:to | for | of | towards?) <dislikes:TASTE+>""",
    "avoids? <avoids:TASTE+>",
    "runs <runs:PROPER_THING>",
    "runs? an? <runs:BUSINESS>",
    r"'s <relative:PERSON>(?:s | ren)(?: are(?: called | \ named)? | ' names are) <called:PROPER_NAME+>",
    "'s hobb(?:y | ies){_IS} <hobby:TASTE+>",
    "'s <attribute:FAVOURITE>{_IS} <value:THING>,? for <context:SETTING>",
    "'s <attribute:FAVOURITE> for <context:SETTING>{_IS} <value:THING>",
    "'s <attribute:FAVOURITE>{_IS} <value:TITLE>",
    "'s <attribute:ATTRIBUTE>{_IS} <value:VALUE>",
    "'s <attribute:LABEL>{_IS} <value:PLAIN>",
]
CHANGES = [
    r"{_DONE}(?:moved | relocated) (?:back | house | here | over)?\ ?(?:from {WORDS} )?to <address:ADDRESS>",
    r"{_DONE}(?:moved | relocated) (?:back | house | over)?\ ?(?:from (?:the )?{WORDS} )?to <home:PLACE>",
    "{_DONE}settled in <home:PLACE>",
    """{_DONE}(?:started (?:working | work | a (?:new )?job) | (?:got | took | landed | have) a (?:new )?job
            | started | joined) as an? <job:ROLE> at <employer:FIRM>""",
    r"""{_DONE}
        (?:started (?:working | work | a (?:new )?job | my new job) | (?:got | took | landed) a\ (?:new )?job
            | (?:switched | changed) jobs) (?:at | for | with | to) <employer:FIRM>""",
    "{_DONE}(?:started working | got a (?:new )?job) as an? <job:ROLE>",
    "{_DONE}(?:joined | started at) {_NO_CLUB}<employer:PROPER_FIRM>",
    "{_DONE}(?:changed | updated) (?:my | his | her) <attribute:CONTACT> to <value:VALUE>",
    "{_DONE}(?:changed | updated) (?:my | his | her) <attribute:LABEL> to <value:PLAIN>",
    r"<employer>{_DONE}(?:went | gone | became | become)?\ ?<job:RETIRED>(?:$ | \ (?:last | this)\b)",
    "{_DONE}(?:got | been | was) promoted to <job:TRADE>",
    r"""{_DONE}(?:stopped (?:eating | drinking) | gave up (?:eating | drinking
            | (?=coffee | meat | alcohol | sugar | dairy)))\ ?<avoids:TASTE+>""",
    "'s <attribute:CONTACT> {_DONE}changed to <value:VALUE>",
    "'s new <attribute:CONTACT>{_IS} <value:VALUE>",
    "{_DONE}(?:went | gone | became | become) (?:an? )?<diet:DIET>",
    r"""(?!ha(?:ve | s) got){_DONE}
        (?:adopted | got | rescued) an? (?:\w+ )??<relative:PERSON> (?:named | called) <called:NAME>""",
    """(?!ha(?:ve | s) got){_DONE}(?:bought | adopted | got | purchased | rescued)
        (?: myself)? <owns:BELONGING>""",
]
ENDINGS = [
    r"{_DONE}(?:quit | left | lost) (?:my | his | her) job\b<employer>",
    """{_DONE}(?:quit | left | resigned from | stopped working (?:at | for)
            | (?:got | was) (?:laid off | fired) from) <employer:FIRM>""",
    "{_DONE}(?:moved (?:out of | away from)) <home:PLACE>",
    "{_DONE}(?:sold | gave away | got rid of) (?:my | our | his | her | the) <owns:THING>",
    "{_DONE}stopped (?:liking | enjoying) <likes:TASTE+>",
    "(?:eats? | drinks?) <avoids:THING> again",
    "{_DONE}stopped being (?:an? )?<diet:DIET>",
]
THERE = [
    r"{_LIVE} t?here\b<home>",
    r"{_WORK} t?here\b<employer>",
    "{_BE}(?:at | with) <employer:PROPER_FIRM>",
]
NEGATED = [
    """(?:likes? | (?:(?:have | has) )?liked | enjoys? | care for | can stand
            | {_BE}(?:{_STRONG}fan of | into | fond of | keen on)) <dislikes:TASTE+>""",
    "(?:can )?(?:eats? | drinks? | consumes?) (?:any (?:(?:type | kind) of )?)?<avoids:TASTE+>",
]
ON_TOPIC = {
    "name": [r"(?:am | is) <name:PROPER_NAME>(?:$ | , | \ (?:and | from | by the way | btw | here)\b)"],
    "work": ["{_HAS_BEEN} an? <job:ROLE> (?:at | for) <employer:PROPER_FIRM>", "{_HAS_BEEN} an? <job:ROLE>"],
    "medication": ["(?:take | {_HAS_BEEN} (?:taking | on)) <medication:ALLERGEN+>"],
}
INTRODUCTIONS = [
    r"am <name:PROPER_NAME> (?:from | by the way | btw | here)\b",
    r"am <name:GIVEN_NAME>(?:$ | , | \ and\b)",
]
ANSWERS = {
    r"what(?:'s | \ is) your name | (?:have | ask | get) your name": "<name:NAME>$",
    r"what (?:should | can | do) i call you": "<alias:NAME>$",
    r"(?:where | city) (?:do you live | are you (?:based | located))": "(?:in )?<home:PLACE>$",
    r"where are you from": "(?:from )?<hometown:PLACE>$",
    r"where do you work": "(?:at )?<employer:FIRM>$",
    r"what do you do": "(?:an? )?<job:TRADE>$",
    r"how old are you": "<age:AGE>$",
    r"your e-?mail": "<email:EMAIL>$",
    r"your (?:phone | mobile | number)": "<phone:PHONE>$",
    r"you (?:have )?(?:any )?(?:food )?allerg(?:ies | ic to)": "<allergy:SUBSTANCE+>",
}
BARE = r"""^(?:(?:it | that) is )?(?:not (?P<wrong>[^,]+?)(?:,? but\ | ,\ | $))?(?P<value>.*?)
    (?:,? not (?P<old>.+))?$"""
NO_LONGER = "^(?:(?:i (?:do | am) )?not any ?(?:more | longer) | no longer)$"
STILL = r"\b(?:do | are) you still (?P<predicate>[^?]+)"
INSTEAD_OF = r"""(?=,? not )(?<!\bam)(?<!\bis)(?<!\bare)(?<!\bdo)(?<!\bdoes)(?<!\bcan)(?<!\bhave)(?<!\bhas)
    (?<!prefer),? not (?!any | really | that | much | a lot | sure | yet)(?:(?:in | at | to | an?) )?
    (?P<old>\S+(?: \S+)?)$"""
