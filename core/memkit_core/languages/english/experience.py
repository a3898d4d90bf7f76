"""How English tells of events, asks about them, and words a habit.

The notation is that of `extraction.patterns`. Every table is matched against lower-case text.
"""

# What happened. The write gate's tables add failures, irreversible steps and strong feelings.

ERROR = r"""\b(?:went down | (?:is | was | are | were) down | outage | rolled back | blew up | messed up
    | screwed up | (?:made | was) a mistake | missed (?:my | the | our) (?:\w+ )?(?:flight | train
    | deadline | meeting | appointment))\b"""
ACHIEVEMENT = r"""\b(?:(?:i | we)(?:'ve | \ have)? (?:just\ | finally\ )?(?:passed(?! by| on| out| it)
    | won(?!') | finished | completed | launched | shipped | graduated | published | fixed | solved
    | achieved | nailed | managed to) | got (?:promoted | accepted | hired | the (?:job | offer))
    | succeeded | was a success | went (?:live | well | great) | (?:finally | now) works | works (?:now
    | again) | personal best)\b"""
DECISION = r"""\b(?:(?:i | we)(?:'ve | \ have)? (?:just\ | finally\ | also\ )?(?:changed | switched
    | upgraded | downgraded | updated | migrated | merged | replaced | removed | disabled | enabled
    | raised | lowered | increased | reduced | bumped | installed | rotated | deployed | chose | chosen
    | agreed | opted | settled on | went with) | let'?s go with | (?:was | were | got) (?:changed
    | upgraded | updated | migrated | merged))\b"""
COMPLAINT = r"""\b(?:complain(?:t | ed | ing)? | unacceptable | ridiculous | fed up | (?:not
    | n't) (?:happy | satisfied) | unhappy | furious | angry | annoyed | frustrat(?:ed | ing)
    | disappointed | upset)\b"""
#: Opens a reply that says that the agent's work did not do.
REJECTION = r"""(?:no\W+ | but\ | hmm\W+)?(?:that | it | this)(?:'?s | \ is | \ was | \ still)?
    \ (?:(?:didn'?t | did not | doesn'?t | does not) (?:work | help) | failed | wrong | not what i
    | still (?:broken | failing))"""
#: Opens a tool's result that reports an error without being flagged as one.
TOOL_ERROR = r"""\s*+(?:(?:\w*error | \w*exception | failed | fatal) ?: | traceback \(
    | \{\s*+"error"\s*+:\s*+(?!null | false | "" | 0\b | \{\} | \[\]))"""
#: In the name of a tool that changes something.
CHANGING_TOOL = r"""(?:^ | [\W_])(?:set | update | change | edit | write | delete | remove | drop
    | deploy | migrate | merge | apply | install | upgrade | restart | patch | configure | enable
    | disable | rotate | scale | push | cancel)"""
#: In text as it was typed, the people who took part.
COMPANY = r"\b(?:with | and) ([A-Z][a-z]{1,20})\b"

# Questions about what happened

ASKS_TROUBLE = r"""\b(?:(?:went | go | gone | going) (?:wrong | badly) | (?:what
    | anything)(?: \w+)? (?:failed | broke) | why (?:did | has | was)(?: \w+){1,4} (?:fail(?:ed)? | break
    | broken | crash(?:ed)?) | (?:any | what | which | recent)(?: \w+){0,2} (?:failures | errors
    | incidents | complaints | setbacks | mistakes))\b"""
ASKS_SUCCESS = r"""\b(?:(?:went | go | gone) (?:well | right) | achievements | accomplishments
    | successes | my wins | (?:did | have) (?:i | we) (?:achieved? | accomplish(?:ed)?))\b"""
ASKS_DECISIONS = (
    r"\b(?:decisions | (?:did | have) (?:i | we) (?:decided? | agreed?) | (?:what was | been) decided)\b"
)
ASKS_EVENTS = r"\bwhat(?: has | 's)? happened\b"
#: The words of those questions that are no part of their topic.
ASKING = r"""\b(?:went | go(?:ne | ing)? | wrong | badly | well | right | fail\w* | br(?:eak | oken?)
    | crash\w* | errors | incidents | complaints | setbacks | mistakes | achieve\w* | accomplish\w*
    | successes | wins | deci[ds]\w+ | agreed? | happened | ma[dk]e | lately | so far | list | show)\b"""

# Habits

#: Words that make no difference to what a habit is.
FILLER = r"""\b(?:(?:every | each)(?: single)?(?: day)? | daily | always | usually | normally | typically
    | generally | regularly | habit(?:ually)? | routine | ritual | tend to | make a point of
    | without fail | really | actually | part of | (?:like | love) to | go(?:es | ing)?(?: out)?(?: for
    | \ on)? | head out for | tak(?:e | es | ing) | a (?:cup | mug | glass) of | includes? | involves?
    | any ?more | these days | never | no longer | stopped | quit | gave up | cannot)\b"""
#: Other ways to say each of these.
WORDINGS = {
    "morning": r"""\b(?:(?:start | begin)s? (?:my | the | each | every) (?:day | morning)s?
        | first thing(?: in the morning)? | (?:day | morning)s? (?:always\ )?(?:start | begin)s?)\b""",
    "night": r"\b(?:nightly | evenings?)\b",
    "bedtime": r"\bbefore (?:bed(?:time)? | (?:going to | i go to) (?:bed | sleep) | (?:i )?sleep(?:ing)?)\b",
    "run": r"\bjog(?:s | ging)?\b",
    "walk": r"\bstroll(?:s | ing)?\b",
    "cycle": r"\b(?:(?:ride | riding) (?:my | a) (?:bike | bicycle) | bike | biking)\b",
    "exercise": r"\b(?:work(?:ing)? out | workouts?)\b",
    "like": r"\b(?:loves? | enjoys? | adores? | hates? | dislikes? | (?:a fan | fond) of)\b",
    "coffee": r"\bdrink(?:s | ing)? (?:a (?:cup | mug) of )?coffee\b",
    "tea": r"\bdrink(?:s | ing)? (?:a (?:cup | mug) of )?tea\b",
}
#: These may stand anywhere in a sentence. The order of its other words matters.
TIMES = r"""\b(?:(?:morning | afternoon | night | weekend | (?:mon | tues | wednes | thurs | fri | satur
    | sun)day)s? | bedtime)\b"""
#: Shows that a day that is named is not one day.
HABITUAL = r"""\b(?:every | each | always | usually | never | \w+days | mornings | evenings | nights
    | weekends)\b"""
AGAINST = r"\b(?:hates? | dislikes?)\b"
#: Small words that do make a difference.
CONTRAST = r"""\b(?:before | after | than | over | under | until | from | off | up | down | only | other
    | more | he | she | they | you | his | her | their | was | were | did | had)\b"""
