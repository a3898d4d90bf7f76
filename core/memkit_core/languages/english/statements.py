"""How English states facts about people.

The notation is that of `extraction.patterns`, and case is ignored. `extraction.grammar` says how the
tables are used.
"""

#: Applied in order to each clause, so that the rules need to know one spelling only.
REWRITES = [
    (r"\b(i)'?m\b", r"\1 am"),
    (r"\b(?:(i)'?ve | (we)'ve)\b", r"\1\2 have"),
    (
        r"^(?:here(?:'?s | \ is) )?(?:my )?(name | e-?mail | phone(?: number)? | address | age | city):",
        r"my \1 is",
    ),
    (r"^this is (?=\w+ (?:from | here)\b)", "I am "),
    (r"\b(?:fav | fave)\b", "favorite"),
    (r"\b(we)'re\b", r"\1 are"),
    (r"\b(?:can'?t | cannot)\b", "can not"),
    (r"\b(do | does | is | are | have | has)n'?t\b", r"\1 not"),
    (
        r"(?:\b(s?he | it | name)'?s | 's(?= (?:an? | called | named | allergic | from | not | \d+)\b))\b",
        r"\1 is",
    ),
]

# Who the clause is about

RELATIVE = r"""(?:(?:older | elder | big | younger | little) )?(?:sister | brother)(?![- ]in[- ]law)
    | (?:mother | father | sister | brother)[- ]in[- ]law | mother | mom | mum | father | dad | wife | husband | hubby
    | partner | spouse | fianc[eé]e? | girlfriend | boyfriend | son | daughter | kid | child | grand(?:mother | father | ma | pa | son | daughter)
    | aunt | uncle | cousin | niece | nephew | (?:best )?friend | colleague | co-?worker | boss | manager | roommate
    | flatmate | neighbou?r | dog | puppy | cat | kitten"""
_WHICH = r"(?:(?:new | oldest | eldest | youngest | baby | twin | close | good | lovely | pet | \d+[- ]year[- ]old) )?"
_CAPITAL = r"(?-i:[A-ZÀ-Þ])"
_PROPER = r"(?!{_FUNCTION}\b){_CAPITAL}[^\W\d_]+(?:-\w+)?(?: (?!{_FUNCTION}\b){_CAPITAL}[^\W\d_]+)?"
#: The first that fits is taken. What is left of "my job is" or "Ana's job is" opens with "'s".
SUBJECTS = [
    r"(?P<called>{_PROPER} | (?!{_FUNCTION}\b)\w+) is (?:my | our) {_WHICH}(?P<relative>{RELATIVE})(?={_END})",
    r"(?:this is )?(?:my | our) {_WHICH}(?P<relative>{RELATIVE})\b"
    r"(?:,? (?P<called>{_PROPER} | {_GIVEN_NAME}\b | (?!{_FUNCTION}\b)[a-z]+(?<!ly)(?<!s)(?= (?:is an? | lives | works | loves | likes)\b)),?)?"
    r"(?: who\b)?",
    r"(?:(?:my \w+ | me) and (?:my \w+ | i)(?= ) | i | we)(?P<speaker>)\b(?!')",
    r"(?:my | our)(?P<speaker>)(?P<owner>)\b",
    r"(?:she | he)(?P<other>)\b",
    r"(?:her | his)(?P<other>)(?P<owner>)\b",
    r"(?P<stranger>{_PROPER})(?='s | \ (?:\w+s | moved | joined | now)\b)",
]
POSSESSIVE = "'s"
#: With no subject at all, these are still about the speaker.
SUBJECTLESS = r"""^(?:just | recently)?\ ?(?:(?:moved | relocated) (?:to | from | back) | allergic to | based in | call me | name is
    | you can call me | everyone calls me | (?:you can )?(?:reach | e-?mail | contact | text) me)\b"""
#: Opens a clause, or stands before it, to say where it holds.
CONTEXT = r"^for (?!me | now | years | a while | some | sure | example | instance)(?P<context>(?:the | my)?\ ?{_WORDS})(?:$ | ,? (?=i | my))"

# What is left of the clause

_ADVERB = """really | actually | currently | now | also | still | just | recently | finally | absolutely | totally
    | strongly | definitely | honestly | simply | generally | usually | mostly | mainly | always | already | both | all
    | severely | highly | very | super | extremely | deathly | mildly | slightly | kinda | kind of | quite | truly
    | even | particularly | especially | officially | much | greatly | strictly | only(?= speak | \\ eat) | do(?= (?:love | like | have))"""
_AUXILIARY = "am | is | are | have | has | do | does | can"
#: Dropped before the rules are tried, all but its first group.
FILLER = r"^((?:{_AUXILIARY}) (?:not )?)?(?:{_ADVERB} )+"
NOT = r"^(?:(?:do | does) not | never | no longer | used to)\ | ^((?:'s .+? )?{_AUXILIARY} )(?:not | no longer)\ "
ANY_MORE = r"\b(?:any ?more | any longer | no longer | used to)\b"

_BE = r"(?:(?:am | is | are | be) )?"
_IS = r"(?: is | \ are | :)(?: (?:now | actually | still | currently | definitely | probably))?"
_HAVE = "(?:have | has)(?: got)?"
_HAS_BEEN = "(?:am | is | are | have been | has been)"
_LIVE = "(?:lives? | resides? | (?:{_HAS_BEEN} )?living | {_HAS_BEEN}?\\ ?(?:based | located) | (?:have | has) lived)"
_WORK = "(?:works? | (?:{_HAS_BEEN} )?(?:working | employed) | (?:have | has) worked)(?: remotely | \\ (?:full | part)[- ]time)?"
_DONE = "(?:(?:have | has) )?"
_STRONG = r"(?:an? )?(?:(?:strong | deep | severe | extreme | intense | real | serious | mild | bad | huge | big) )?"
_AGED = r"(?:\d+[- ]years?[- ]old )?"

STATES = [
    "'s (?:full | real)?\\ ?name{_IS} <name:NAME>",
    "{_BE}(?:called | named) <name:NAME>",
    "name is <name:NAME>",
    "(?:(?:you can )?call me | everyone calls me | go(?:es)? by | prefer to be called) <alias:NAME>",
    "{_LIVE} (?:here | out | over | alone | with my \\w+)?\\ ?in (?:an? [\\w -]{3,30} in )?<home:PLACE>",
    "{_LIVE} (?:at | on) <address:ADDRESS>",
    "'s (?:home | house | apartment | flat){_IS} in <home:PLACE>",
    "(?:{_BE}(?:originally )?from | (?:originally )?comes? from | grew up in | was raised in) <hometown:PLACE>",
    "was born in <birthplace:PLACE>",
    "was born on <birthday:DATE>",
    "{_WORK} as (?:an? | the)?\\ ?<job:ROLE> (?:at | for) <employer:FIRM>",
    "{_WORK} (?:at | for) <employer:FIRM> as (?:an? | the)?\\ ?<job:ROLE>",
    "{_WORK} as (?:an? | the)?\\ ?<job:ROLE>",
    "{_WORK} (?:at | for) <employer:FIRM>",
    "{_WORK} in <field_of_work:FIELD>",
    "teach(?:es)? (?:\\w+ )?at <employer:FIRM>",
    "(?:am | is | be) an? <age:AGE>[- ]years?[- ]old <job:TRADE> (?:based | living) in <home:PLACE>",
    "(?:am | is | be) an? <age:AGE>[- ]years?[- ]old <job:TRADE>",
    "(?:am | is | be) (?:an? | the)?\\ ?{_AGED}<job:TRADE> (?:at | of) <employer:PROPER_FIRM>",
    "(?:am | is | be) an? <job:TRADE> (?:at | working (?:at | for)) <employer:FIRM>",
    "(?:am | is | be) an? {_AGED}<job:TRADE> (?:based | living) in <home:PLACE>",
    "(?:am | is | be | have been | has been) an? <job:TRADE>",
    "'s (?:job | occupation | profession | job title){_IS} (?:an? )?<job:TRADE>",
    "(?:stud(?:y | ies) | {_BE}studying) (?:{_WORDS} )?at <school:PROPER_FIRM>",
    "(?:am | is | (?:have | has)?\\ ?turned) <age:AGE>",
    "'s (?:e-?mail | email address | e-mail address){_IS} <email:EMAIL>",
    "'s (?:phone | cell | mobile | (?:(?:phone | cell | mobile | cell phone) )?(?:number | no | #)){_IS} <phone:PHONE>",
    "(?:you can )?(?:reach | e-?mail | contact) me (?:at | on) <email:EMAIL>",
    "(?:you can )?(?:reach | call | text | contact) me (?:at | on) <phone:PHONE>",
    "'s (?:home | street)?\\ ?address{_IS} <address:ADDRESS>",
    "'s (?:birthday | date of birth | dob){_IS} (?:on | in)?\\ ?<birthday:DATE>",
    "{_BE}allergic to <allergy:THING+>",
    "{_HAVE} {_STRONG}allerg(?:y | ies) to <allergy:THING+>",
    "{_HAVE} {_STRONG}<allergy:ALLERGEN+> allerg(?:y | ies)",
    "{_BE}(?:an? )?(?:strict )?<diet:DIET>",
    "(?:have | has) been (?:an? )?<diet:DIET>",
    "(?:follows? | eats? | keeps? | {_BE}on)(?: an?)?(?: strict)? <diet:DIET>",
    "follows? an? (?:strict )?<diet:ALLERGEN> diet",
    "(?:am | is) <marital_status:MARITAL>$",
    "(?:takes? | {_BE}(?:taking | on)) <medication:MEDICINE+>",
    "speaks? (?:fluent )?<language:LANGUAGE+>",
    "(?:am | is) married to <partner:PROPER_NAME>",
    "{_HAVE} (?:an? | one) (?:\\w+ )??<relative:RELATIVE>(?:,? (?:named | called) | \\ whose name is) <called:NAME>",
    "{_HAVE} (?:an? | one) (?:\\w+ )??<relative:RELATIVE>,? <called:PROPER_NAME>$",
    "{_HAVE} {COUNT} <relative:RELATIVE>s(?:,? (?:named | called) | [,:]) <called:PROPER_NAME+>",
    "{_HAVE} <number_of_children:COUNT> (?:kids | children)",
    "{_HAVE} <owns:BELONGING> (?:named | called) <pet:NAME+>",
    "{_HAVE} <owns:BELONGING+>",
    "{_HAVE} (?:an? | one) <relative:RELATIVE>$",
    "(?:owns? | drives? | keeps?) <owns:BELONGING+>",
    "owns? (?:an? | (?=two | three | \\d))<owns:THING>",
    "drives? an? <owns:THING>",
    "prefers? to (?:avoid | stay away from) <avoids:TASTE+>",
    "prefers? not <avoids:TASTE>",
    "prefers? <likes:THING> for <context:SETTING>",
    "prefers? <likes:THING> to \\w+$",
    "(?:loves? | likes? | enjoys? | adores? | prefers? | (?:have | has) (?:loved | enjoyed)) <likes:TASTE+>",
    "{_BE}(?:{_STRONG}fan of | into | passionate about | fond of | obsessed with | crazy about) <likes:TASTE+>",
    "{_HAVE} {_STRONG}(?:preference | passion) for <likes:TASTE+>",
    "(?:hates? | dislikes? | detests? | loathes? | despises?) <dislikes:TASTE+>",
    "{_HAVE} {_STRONG}(?:aversion | dislike | distaste | disdain) (?:to | for | of | towards?) <dislikes:TASTE+>",
    "avoids? <avoids:TASTE+>",
    "runs <runs:PROPER_THING>",
    "'s <relative:RELATIVE>(?:s | ren)(?: are(?: called | \\ named)? | ' names are) <called:PROPER_NAME+>",
    "'s hobb(?:y | ies){_IS} <hobby:TASTE+>",
    "'s <attribute:FAVOURITE>{_IS} <value:THING>,? for <context:SETTING>",
    "'s <attribute:FAVOURITE> for <context:SETTING>{_IS} <value:THING>",
    "'s <attribute:FAVOURITE>{_IS} <value:TITLE>",
    "'s <attribute:ATTRIBUTE>{_IS} <value:VALUE>",
]
CHANGES = [
    "{_DONE}(?:moved | relocated) (?:back | house | here | over)?\\ ?(?:from {_WORDS} )?to <address:ADDRESS>",
    "{_DONE}(?:moved | relocated) (?:back | house | over)?\\ ?(?:from (?:the )?{_WORDS} )?to <home:PLACE>",
    "{_DONE}settled in <home:PLACE>",
    "{_DONE}(?:started (?:working | work | a (?:new )?job) | (?:got | took | landed | have) a (?:new )?job | started | joined)"
    " as an? <job:ROLE> at <employer:FIRM>",
    "{_DONE}(?:started (?:working | work | a (?:new )?job | my new job) | (?:got | took | landed) a (?:new )?job"
    " | (?:switched | changed) jobs) (?:at | for | with | to) <employer:FIRM>",
    "{_DONE}(?:started working | got a (?:new )?job) as an? <job:ROLE>",
    "{_DONE}(?:joined | started at) <employer:PROPER_FIRM>",
    "{_DONE}(?:changed | updated) (?:my | his | her) <attribute:CONTACT> to <value:VALUE>",
    "'s <attribute:CONTACT> {_DONE}changed to <value:VALUE>",
    "'s new <attribute:CONTACT>{_IS} <value:VALUE>",
    "{_DONE}(?:went | gone | became | become) (?:an? )?<diet:DIET>",
    "{_DONE}(?:adopted | got | rescued) an? (?:\\w+ )??<relative:RELATIVE> (?:named | called) <called:NAME>",
    "{_DONE}(?:bought | adopted | got | purchased | rescued)(?: myself)? <owns:BELONGING>",
]
ENDINGS = [
    "{_DONE}(?:quit | left | lost) (?:my | his | her) job\\b<employer>",
    "{_DONE}(?:quit | left | resigned from | stopped working (?:at | for) | (?:got | was) (?:laid off | fired) from)"
    " <employer:FIRM>",
    "{_DONE}(?:moved (?:out of | away from)) <home:PLACE>",
    "{_DONE}(?:sold | gave away | got rid of) (?:my | our | his | her | the) <owns:THING>",
    "{_DONE}stopped (?:liking | enjoying) <likes:TASTE+>",
    "{_DONE}stopped being (?:an? )?<diet:DIET>",
]
#: Negated, these end a fact whatever its value.
THERE = [
    "{_LIVE} t?here\\b<home>",
    "{_WORK} t?here\\b<employer>",
    "{_BE}(?:at | with) <employer:PROPER_FIRM>",
]
#: What these say when negated. Any other rule, negated, ends its fact.
NEGATED = [
    "(?:likes? | enjoys? | care for | can stand | {_BE}(?:{_STRONG}fan of | into | fond of | keen on)) <dislikes:TASTE+>",
    "(?:can )?(?:eats? | drinks? | consumes?) (?:any )?<avoids:THING+>",
]
#: Said of a relative, or as a greeting, these give a name.
NAMING = ["(?:am | is) <name:PROPER_NAME>(?:$ | , | \\ (?:and | from | by the way | btw | here)\\b)"]
#: An assistant's question, and how a bare reply to it reads.
ANSWERS = {
    r"what(?:'s | \ is) your name | (?:have | ask | get) your name": "<name:NAME>$",
    r"what (?:should | can | do) i call you": "<alias:NAME>$",
    r"where do you live | (?:what | which) city do you live in | where are you (?:based | located)": "(?:in )?<home:PLACE>$",
    r"where are you from": "(?:from )?<hometown:PLACE>$",
    r"where do you work": "(?:at )?<employer:FIRM>$",
    r"what do you do": "(?:an? )?<job:TRADE>$",
    r"how old are you": "<age:AGE>$",
    r"your e-?mail": "<email:EMAIL>$",
    r"your (?:phone | mobile | number)": "<phone:PHONE>$",
    r"you (?:have )?(?:any )?(?:food )?allerg(?:ies | ic to)": "<allergy:THING+>",
}
#: A bare reply, or the value that a correction gives.
BARE = r"^(?:(?:it | that) is )?(?:not (?P<wrong>[^,]+?)(?:,? but\ | ,\ | $))?(?P<value>.*?)(?:,? not (?P<old>.+))?$"
#: Ends what was just said, or what the assistant asked about in the words of `STILL`.
NO_LONGER = "^(?:(?:i (?:do | am) )?not any ?(?:more | longer) | no longer)$"
STILL = r"\b(?:do | are) you still (?P<predicate>[^?]+)"
#: "I live in Bruges, not Ghent"
INSTEAD_OF = r"(?<!\bam)(?<!\bis)(?<!\bare)(?<!\bdo)(?<!\bdoes)(?<!\bcan)(?<!\bhave)(?<!\bhas)(?<!prefer),? not (?:(?:in | at | to | an?) )?(?P<old>\S+(?: \S+)?)$"

# The shapes of values. Each matches at the start of its slot, and its `value` group, if any, is kept.

_PRONOUN = """i | me | you | your | yours | u | ur | ya | it | its | this | these | those | them | they | their | he | him | his
    | she | her | we | us | ours | mine | myself | yourself | there | here | what | how | why | one | ones | everything
    | everyone | everybody | something | someone | anything | anyone | nothing | nobody | none | both | either | each | such"""
_PREPOSITION = """in | on | at | to | of | for | with | without | from | by | about | into | near | around | like | through | during
    | after | before | under | outside | that | which | who | where | when | than | out | up | down | off | back | over"""
_ASIDE = r"""because | cause | cuz | since | as | so | but | though | although | tho | while | if | until | due | especially
    | particularly | including | even | now | currently | today | yesterday | tonight | tomorrow | recently | lately | last | next
    | ago | again | too | also | lol | haha | btw | actually | anymore | any (?:more | longer) | instead | rather | very | really | honestly | please
    | thanks | anyway | nowadays | already | yet | still | just | then | not | no | never | always | ever | more | most | fyi"""
_FUNCTION = """{_PRONOUN} | {_PREPOSITION} | {_ASIDE} | a | an | the | my | our | and | or | am | is | are | was | were | be | been
    | have | has | had | do | does | did | will | would | can | could | should | all | any | some | every | other | another
    | much | many | same | yes | ok | okay | well | sure | sorry | maybe | right"""
_WHEN = r"""(?:for )?(?:about | almost | over)?\ ?(?:\d+ | a few | a couple(?: of)? | an? | one | two | three | four | five | six | ten | many)
        \ (?:day | week | month | year)s?\b | (?:this | these | right | every | all) (?:\w+)\b | a lot | at all | at the moment
    | for (?:years | ages | now | fun) | the most | (?:in | on) (?:\d{4} | general)"""
_WORD = r"(?!{_FUNCTION}(?![\w-]) | {_WHEN} | n\b)[\w&](?:[\w&'+#/-] | \.(?=\w) | (?<=\bst)\.)*+"
_WORDS = "{_WORD}(?: {_WORD}){0,4}+"
_END = r"$ | \ ?[^\w\s•] | \ (?:(?:{_FUNCTION} | n)\b | {_WHEN})"
_STOP = r"$ | \ ?[^\w\s•] | \ (?:(?:{_ASIDE} | and | or)\b | {_WHEN})"
_STATE = r"""\w+(?:ful | less | ous | ible | able) | good | great | bad | fine | awesome | amazing | terrible | awful | nice | cool
    | happy | sad | glad | tired | busy | sick | ill | ready | late | early | home | new | old | wrong | correct | broken | dead | gone
    | done | slow | fast | hard | easy | tough | high | low | big | small | huge | tiny | long | short | full | empty | open | free | clear
    | important | different | similar | simple | better | worse | best | worst | fun | crazy | weird | messy | stuck | lost | tight | close
    | hot | cold | sore | angry | hungry | upset | safe | strong | weak | solid | perfect | pretty | quite | kinda | super | cute | sweet
    | away | alive | asleep | mad | unknown | private | secret | missing | hurt | flat | loud | dirty | wet | dry | invalid | key"""
_ORIGIN = """english | french | german | spanish | italian | portuguese | dutch | chinese | mandarin | cantonese | japanese | korean
    | russian | arabic | hindi | urdu | bengali | tamil | turkish | polish | swedish | danish | norwegian | finnish | greek | hebrew
    | vietnamese | thai | indonesian | ukrainian | czech | romanian | hungarian | persian | farsi | swahili | tagalog | flemish"""

LIST_GAP = r",? (?:and | or | & | n | nor) (?:also )? | ,\ ?(?=[^,]{1,40}(?:, | \ and\ | \ or\ ) | \w+$) | /"
NAME = r"""(?!(?:{_STATE} | later | spelled | spelt | pronounced | \w{3,}ing | \w{4,}ed)\b | \d | bus\b | train\b | car\b)
    (?:(?:dr | mr | mrs | ms | prof)\.?\ )?(?:{_CAPITAL}[\w'-]*(?: (?:van | von | de | der | da | al | bin))*(?: (?!i\b){_CAPITAL}[\w'-]+){0,3}(?<!\bi) | {_WORD}(?: {_WORD})?+)
    (?={_END})(?<!\bthe)(?<!\bnot)(?<!'s)"""
#: Without a capital, only a common name is told from "im back".
_GIVEN_NAME = """adam | ahmed | aisha | alex | ali | alice | amir | amy | ana | andrew | anna | ben | bob | carlos | carol | charlie | chloe
    | chris | claire | dan | dana | daniel | dave | david | diego | elena | ella | emily | emma | eric | eva | fatima | george | hannah | harry
    | ines | ivan | jack | jake | james | jane | jason | jen | jess | jessica | jim | joe | john | jordan | jose | josh | juan | julia | kate | ken
    | kevin | kim | laura | lena | leo | liam | lily | lisa | luca | lucas | lucy | luis | marco | marcus | maria | mark | marta | mary | matt | max
    | maya | mei | mia | michael | mike | mohammed | nick | nina | noah | nora | olivia | omar | paul | pedro | peter | priya | rachel | raj | ravi
    | rob | ryan | sam | sara | sarah | sofia | sophie | steve | tim | tom | tomas | wei | yuki | zoe"""
PROPER_NAME = r"""(?!(?:{_ORIGIN} | \w+(?:ican | adian | alian | ish) | indian | asian | european | belgian | brazilian | christian
    | muslim | catholic | hindu | buddhist | black | white | {DIET} | {MARITAL} | {_STATE} | \w{3,}(?:ing | ed))\b)
    (?:(?=.(?-i:[^A-Z])){_PROPER} | {_GIVEN_NAME})(?={_END})(?!')"""
_NO_PLACE = r"""fear | denial | hope | peace | harmony | pain | poverty | chaos | luxury | sin | hell | reality | silence | tears | debt
    | town | city | bed | house | apartments? | flat | room | dorms? | office | school | college | work | management | sales | marketing
    | step | phase | stage | plan | version | chapter | page | level | production | cloud | python | java | rust | linux | mac | windows
    | android | ios | iphone | aws | azure | postgres\w* | gmail | react | slack | excel | vim | \w+day | \w*\d\w* | {_STATE}"""
PLACE = r"""(?:the (?={_CAPITAL} | (?:uk | us | usa | netherlands | philippines | bay area)\b) | downtown\ )?
    (?!(?:\w+ )?{_NO_PLACE}(?={_END})(?<!york city)(?<!mexico city)(?<!cape town)(?<!kansas city))
    (?P<value>(?:(?<=the )us | {_WORD}(?: {_WORD}){0,3}+)(?:, {_CAPITAL}\w+(?: {_CAPITAL}\w+)?(?={_STOP}))?)(?={_END})(?<!'s)"""
ADDRESS = r"\d+\w?,? {_WORDS}(?:, (?:apt\.? )?{_WORDS}){0,3}(?={_END})(?<!\d[ap]m)"
_NO_FIRM = r"""home | night | nights | free | fun | money | hours | work | school | college | town | early | \w+ing | \d.* | smoking
    | weekends? | times | least | pace | scale | peanuts"""
PROPER_FIRM = r"""(?:the )?(?!{_FUNCTION}\b | \w+day\b){_CAPITAL}[\w&'.-]*(?: (?:(?:of | &) )?(?!i\b){_CAPITAL}[\w&'.-]*){0,4}(?={_END})"""
FIRM = r"""{PROPER_FIRM} | (?!{_NO_FIRM}(?={_END})){_WORD}(?: {_WORD}){0,2}+(?={_END})
    | (?:an? | the) (?:{_WORD} ){0,3}(?:company | startup | firm | agency | bank | hospital | clinic | school | university
        | nonprofit | restaurant | cafe | bakery | store | shop | library | lab | factory | government | museum | hotel)(?={_END})"""
ROLE = r"(?!team\b | hard\b | needed\b | {_STATE}\b){_WORDS}(?={_END})"
TRADE = r"""(?!(?:{_STATE} | former | ex | aspiring | future | amateur | avid | natural | real | true | total | decent | lousy)\b)
    (?:{_WORD} ){0,3}(?:\w+(?:ologist | iatrist | ician | therapist) | engineer | developer | dev | programmer | designer | architect
    | scientist | analyst | researcher | manager | director | consultant | accountant | lawyer | attorney | paralegal | judge | doctor
    | nurse | surgeon | dentist | pharmacist | vet | veterinarian | paramedic | midwife | teacher | professor | lecturer | tutor | student
    | librarian | pilot | attendant | driver | chef | cook | baker | barista | bartender | waiter | waitress | cashier | farmer | plumber
    | carpenter | mechanic | welder | firefighter | officer | soldier | writer | author | editor | journalist | translator | photographer
    | artist | illustrator | actor | actress | producer | filmmaker | coach | trainer | instructor | counsell?or | worker | assistant
    | administrator | receptionist | recruiter | realtor | agent | banker | economist | chemist | physicist | specialist | coordinator
    | freelancer | entrepreneur | (?:co-?)?founder | intern | marketer | salesperson | hairdresser | florist | c[eftoi]o | pm)(?={_END})(?! of (?-i:[a-z]))"""
FIELD = r"""(?:marketing | sales | finance | tech | it | hr | retail | healthcare | education | law | construction | advertising | banking
    | insurance | logistics | publishing | hospitality | consulting | research | real estate)(?={_END})"""
MEDICINE = r"""(?:\w{2,}(?:arin | formin | statin | pril | olol | sartan | prazole | oxetine | aline | cillin | thyroxine | dipine) | insulin
    | aspirin | lithium | adderall)\b"""
AGE = r"(?P<value>1?\d?\d)(?:[- ]years?[- ]old\b | \ ?y/?o\b | $ | (?=,\ | \ (?:and | now | btw | today | last | this)\b))"
COUNT = r"(?:\d\d? | two | three | four | five | six | seven | eight | nine | ten)\b"
DATE = r"(?:the )?(?=.{0,20}\d | [a-z]+$)(?:(?:\d[\d/.-]*(?:st | nd | rd | th)? | of | (?:jan | feb | mar | apr | may | ju[nl] | aug | sep | oct | nov | dec)[a-z]*)\b(?:,? (?=\w))?)+(?<![ ,])"
EMAIL = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
PHONE = r"\+?\(?\d(?:[ ().-]{0,2}\d){6,14}\b"
DIET = r"(?:vegan | vegetarian | pescatarian | kosher | halal | keto | c(?:o)?eliac | (?:lactose | gluten)[- ]intolerant | (?:gluten | dairy)[- ]free | plant-based | low[- ](?:salt | carb | fat | sodium | sugar))(?= diet | {_END})(?! (?:on | when | during)\b)"
MARITAL = "married | single | divorced | widowed | engaged"
LANGUAGE = r"{_ORIGIN}\b"
THING = r"(?:an? | the | all | most | some)?\ ?\b(?P<value>{_WORDS})(?={_END})"
ALLERGEN = r"(?!(?:food | seasonal | {_STATE})$){_WORDS}"
PROPER_THING = r"{_CAPITAL}\w*'s {_WORDS}(?={_END})"
SETTING = r"(?:the | my)?\ ?\b{_WORDS}(?={_STOP})"
BELONGING = r"""(?:an? (?:(?:brand )?new )? | (?={COUNT} | bees | chickens))(?P<value>(?:{_WORD} ){0,3}
    (?:car | truck | van | suv | bike | bicycle | motorcycle | scooter | boat | house | apartment | condo | cabin | laptop | macbook
    | iphone | ipad | pixel | kindle | tablet | camera | drone | playstation | ps5 | xbox | guitar | piano | violin | tesla | toyota | honda
    | ford | subaru | bmw | audi | volvo | prius | thinkpad | dog | pupp(?:y | ie) | pup | cat | kitten | rabbit | hamster | parrot | turtle
    | snake | horse | goldfish | bee | chicken | retriever | labrador | beagle | poodle | corgi | husky | terrier | guinea pig)s?
    (?: (?:{_CAPITAL}\w* | \d\w* | pro | air | max | mini | model \w+)\b){0,3})(?={_END} | \ (?:named | called))"""
_PAIR = r"""(?:mac | fish | rock | salt | peanut butter | black | arts | rhythm) (?:and | &)[ ]
    | {_CAPITAL}\w+ and (?={_CAPITAL}\w+{_HARD_STOP})"""
_REMARK = r"""(?:idea | way | fact | thought | sound | look | pic | picture | photo | plan | suggestion | approach | option | answer
    | hearing | seeing | to (?:hear | see | think | know | say | admit | ask | bother | break) | feeling | having | being)s?\b"""
_HARD_STOP = r"""$ | \ ?[^\w\s•,'"/&-] | \ -\  | ,\ (?:{_ASIDE} | {_PRONOUN} | which | like | such)\b | (?:(?<=s) | (?<=ing)),
    | \ (?:because | cause | cuz | since | so | but | though | although | tho | due | especially | including | rather | instead | over
        | more than | too | as well | very much | now | lately | any ?more | lol | haha | btw | actually | entirely | itself | tbh
        | for (?:its | their))\b | \ {_WHEN}"""
_ITEM = r"""{_PAIR}?{_WORD}(?: {_WORD}){0,2}+"""
#: "Loud and crowded places" is one thing, and "theme parks and zoos" two.
_LISTED = r"""{_ITEM}(?={_HARD_STOP} | ,\ {_ITEM}(?:,\ {_ITEM})*(?:, | ,? (?:and | or)) {_ITEM}{_HARD_STOP} | ,\ (?:and | or)\ {_ITEM}{_HARD_STOP}
    | \ (?:and | or | &) {_WORD}{_HARD_STOP} | (?:(?<=s) | (?<=ing)) (?:and | or) {_ITEM}{_HARD_STOP})"""
_PHRASE = r"""(?:to | any | only | (?:an? | the)(?= \w+ \w+ \w) | the(?= {_CAPITAL} | \ (?:colou?r | taste | smell | outdoors | beach | ocean
        | sea | mountains | rain | cold | heat | gym)\b))?\ ?\b(?!{_REMARK}){_WORD}
    (?:,? (?!{_PRONOUN}\b | is\b | was\b)[\w'/&-]++){0,15}?(?={_HARD_STOP})(?<!\ the)(?<!\ a)(?<!\ are)(?<!\ and)(?<!\ that)"""
TASTE = r"""(?!{_REMARK} | {_STATE}{_HARD_STOP})(?:"[^"]+" | {_LISTED} | {_PHRASE})"""
FAVOURITE = r"(?:all[- ]time )?(?P<value>(?:favou?rite | preferred) (?!part | thing | moment | bit | memory){_WORD}(?: (?:of )?{_WORD})?)$"
TITLE = r""""[^"]+" | (?:the )?{_CAPITAL}[\w']*(?: (?:(?:of | the | and | in | a | to) ){0,2}(?!i\b){_CAPITAL}[\w']*)+
    | (?!{_STATE}\b(?! \w))(?:the | an?)?\ ?\b{_WORDS}(?: and {_WORDS})?(?={_STOP})"""
CONTACT = r"(?:name | e-?mail(?: address)? | (?:phone )?number | phone | address | username)$"
_NO_ATTRIBUTE = """question | point | guess | problem | issue | concern | worry | fear | idea | thought | understanding | answer | advice
    | suggestion | opinion | take | bet | hope | dream | plan | goal | aim | focus | priority | life | day | week | mind | heart | head | brain
    | screen | code | work | thing | part | family | parents | kids | children | friends | pets | dogs | cats | passion | motivation | inspiration
    | challenge | approach | journey | experience | message | reason | way | mood | favou?rites? | {RELATIVE}"""
ATTRIBUTE = r"(?:current )?(?P<value>(?:{_WORD} ){0,2}(?!{_NO_ATTRIBUTE}$){_WORD} | (?:last | first) name)$"
VALUE = r"""{EMAIL} | {PHONE} | (?:on | at | in)?\ ?(?P<value>(?:[$€£#]?\d[\w%/:.,'"+-]*(?<![,.])(?: {_WORD}){0,3}+(?:, \d{4})?(?={_END})
    | (?:an? (?=\d | {_CAPITAL}) | the (?={_CAPITAL}))?(?={_CAPITAL} | \S*\d)(?:{_WORDS} | [abo][+-]?(?: positive | \ negative)?)(?:, \d{4})?(?={_END})
    | (?<!\ )(?!(?:{_STATE} | \w+(?:ing | (?<!\br)ed | ly))\b)(?:\w+/\w+ | {_WORD}(?: {_WORD})? | a (?:positive | negative))(?={_STOP})))(?<!'s)"""
