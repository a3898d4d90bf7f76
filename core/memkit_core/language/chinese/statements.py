"""How Chinese states facts about people. See `language.base.Statements`."""

SPELLINGS: dict[str, str] = {}
REWRITES = [
    ("^(?:俺 | 本人)", "我"),
    (r"今年([\d一二三四五六七八九十]{2,3})了?$", r"\1岁"),
    (r"^{_WHEN}(?=我)", ""),
]

# The following patterns tell whom the clause is about.

_PROPER = "(?:{_SURNAME}{LETTER}{1,2}? | [小老]{_SURNAME} | 小[明红芳丽华强] | [a-z]{2,20})"
_AFTER_NAME = "的 | 是 | 在 | 住 | 今年 | 喜欢 | 对 | 现在 | 老家"
SUBJECTS = [
    r"(?P<called>(?![这那他她它你谁]){LETTER}{2,3} | [a-z]{2,20})\ ?是我的?(?P<relative>{PERSON})$",
    "我家?的?(?P<relative>{PERSON})(?!们)(?:(?P<called>{_PROPER})(?={_AFTER_NAME} | $))?(?:[他她]们?)?",
    "我(?P<speaker>)(?!们)",
    "我们(?P<speaker>)(?=.{0,4}(?:住在 | 搬 | 养了))",
    "[他她其](?P<other>)(?!们 | 实 | 他 | 中)",
    "(?P<stranger>{_PROPER})(?={_AFTER_NAME})",
]
SOMEONE_ELSE = "^[他她](?!.*我)"
POSSESSIVE = "的"
SUBJECTLESS = r"""^(?:(?:你?可以 | 以后 | 大家都 | 就)?叫我 | {_WHEN}?刚?搬家?[到去来] | 对.{1,12}过敏
        | 现在住在 | 今年\d+岁)"""
THIRD_PERSON = [("该?用户", "我"), ("(?=[一-鿿])", "我")]
CONTEXT = "^(?:在 | 做)?(?P<context>{LETTER}{2,8}?)(?:方面 | 的时候 | 时)(?:$ | (?=我))"

# The following patterns read the rest of the clause, after its subject.

_WHEN = """(?:[昨前今]天 | 上个?(?:周 | 星期 | 月) | [去前今]年 | 最近 | 现在 | 目前 | 后来
        | [0-9一两三四五六半几]+个?[天周月年]前)"""
_ADVERB = """{_WHEN} | 其实 | 也 | 还是(?=很 | 喜欢) | 还 | 都 | 就 | 才 | 一直 | 已经? | 刚刚? | 平时 | 平常
    | 主要 | 真的 | 确实 | 特别 | 非常 | 十分 | 比较 | 超级? | 很 | 挺 | 蛮 | 更 | 最(?!.{2,3}的) | 尤其
    | 个人 | 从小 | 又 | 并 | 太 | 怎么 | 一点[都也]"""
FILLER = "^(不)?{_ADVERB}+"
NOT = """^(?:不再 | 再也不 | 不 | 没(?=有 | 养) | 以前 | 之前 | 曾经 | 原来)
    | ^(对.{1,20}?)(?:已经)?不再?(?=过敏) | ^(.{1,8}?)不(?=是)"""
NOW = "现在"
_BEFORE_NAME = "(?={CHAR}{1,10}?(?:是 | 为 | [：:]))"
NEWEST = """(?:的?(?:现在 | 目前 | 当前 | 如今 | 最?新)的 | 的(?:现在 | 目前 | 当前 | 现用) | 的?最新
    | 的?新(?![浪疆闻年娘郎冠买] | 加坡 | 西兰 | 能源))新?{_BEFORE_NAME}"""
FORMER = """(?:的?(?:以前 | 之前 | 从前 | 过去 | 曾经 | 原[来先本] | [旧老])的
    | 的(?:以前 | 之前 | 原[来先有]) | 的?旧(?!金山) | 的原(?![则因名籍生创型文价料始画]))旧?{_BEFORE_NAME}"""
LONG_AGO = "小时候 | 岁那年"
ANY_MORE = "不再 | ^(?:以前 | 之前 | 曾经 | 原来) | 了$"

_IS = r"(?:现在)?(?:就?是 | 为 | [：:])\ ?"
_ONE = "(?:一?[个名位])?"
_LIKE = "(?:喜欢 | 喜爱 | 热爱 | 酷爱 | 偏爱 | 爱(?=[吃喝看听玩打]))(?:上了)?(?:[吃喝](?=.))?"

STATES = [
    r"(?:的?(?:名字 | 姓名 | 全名)(?:叫做? | {_IS}) | 名?叫做?)\ ?<name:NAME>",
    "(?:你?可以 | 以后 | 大家)?都?叫我<alias:NAME>",
    "的?家?(?:居?住在? | 定居在? | 生活在)<address:ADDRESS>",
    r"(?:的?家?(?:居?住在? | 定居在? | 生活在) | 的?家是?在)\ ?<home:PLACE>",
    "在<home:PLACE>(?:住 | 生活 | 定居)(?!院 | 过)",
    "的?(?:老家 | 家乡 | 故乡)(?:是在? | 在)<hometown:PLACE>",
    "来自<hometown:PLACE>",
    "是<hometown:REGION>人{END}",
    "是?在<work_location:REGION>{AT_WORK}{END}",
    "是?在<work_location:REGION>[当做]{_ONE}<job:TRADE>",
    r"是?在\ ?<employer:FIRM>(?:[当做] | 担任){_ONE}<job:TRADE>",
    r"是?在\ ?<employer:FIRM>{AT_WORK}(?:{END} | [0-9一两三四五六七八九十]+年)",
    "(?:就职于 | 任职于 | 供职于 | 的?(?:工作)?(?:单位 | 公司)(?:名称 | 名字)?(?:叫做? | 是))<employer:FIRM>",
    "是<employer:NAMED_FIRM>的{_ONE}<job:TRADE>",
    "(?:的?(?:职业 | 工作 | 职位){_IS} | 是[做当干]? | [做当]){_ONE}<job:TRADE>",
    "是[做搞]<field_of_work:FIELD>的$",
    "对<interest:THING+>(?:很 | 比较 | 特别 | 非常 | 挺)?[感有]兴趣",
    "的?(?:职业 | 职位){_IS}{_ONE}<job:THING>",
    "在<school:SCHOOL>(?:读书 | 上学 | 读研 | 读博 | 念书)",
    "(?:的?年龄{_IS}?)?<age:AGE>",
    r"的?(?:电子)?邮箱(?:地址)?{_IS}?\ ?<email:EMAIL>",
    r"的?(?:联系)?(?:电话 | 手机 | 方式)(?:号码?)?{_IS}?\ ?<phone:PHONE>",
    "的?(?:家庭 | 家)?的?[地住]址(?:{_IS} | 在)<address:ADDRESS>",
    "的?生日{_IS}?在?<birthday:DATE>",
    "的?身高{_IS}?有?<height:HEIGHT>",
    "[对吃]<allergy:SUBSTANCE+>(?:都 | 也 | 严重 | 有点 | 会 | 很)*过敏",
    "有?<allergy:ALLERGEN+>过敏{END}",
    "(?:是{_ONE})?<diet:DIET>",
    "会[说讲]<language:LANGUAGE+>",
    "家?(?:有 | 养了?)一?[个只条]<relative:PERSON>(?:名字)?叫做?<called:NAME>",
    "有<number_of_children:COUNT>个(?:孩子 | 小孩)",
    "(?:家里?)?(?:有 | 养[了着]? | 开的?是? | 用的是)<owns:BELONGING+>",
    "有一?[个位]<relative:PERSON>$",
    "的?(?:兴趣)?爱好{_IS}?<hobby:TASTE+>",
    "的?<attribute:FAVOURITE>{_IS}<value:TITLE>",
    "最?{_LIKE}的是<likes:TASTE+>",
    "{_LIKE}<likes:TASTE+>",
    "(?:讨厌 | 厌恶 | 反感 | 受不了)(?:[吃喝](?=.))?<dislikes:TASTE+>",
    "的<attribute:ATTRIBUTE>{_IS}<value:VALUE>",
    "<attribute:KNOWN_ATTRIBUTE>{_IS}<value:VALUE>",
]
CHANGES = [
    "(?:从.{2,10})?搬家?(?:[到去来回]了? | 至)<address:ADDRESS>",
    "(?:从.{2,10})?搬家?(?:[到去来回]了? | 至)<home:PLACE>",
    "(?:从.{2,10})?(?:跳槽[到去]了? | 入职了?)<employer:FIRM>",
    "换(?:了?工作)?[到去]了?<employer:FIRM>{AT_WORK}",
    "转行[做当]了?<job:TRADE>",
    "<employer>(?:是 | 做)?<job:RETIRED>了$",
    "(?:出来)?<employer:ONESELF>(?:干 | 单干 | 创业)了?$",
    "改名叫?<name:NAME>",
    r"的?<attribute:CONTACT>[换改][成为]了?\ ?<value:VALUE>",
    "的?新的?<attribute:CONTACT>{_IS}<value:VALUE>",
    "(?:新?买了 | 入手了 | 领养了 | 收养了)<owns:BELONGING>",
]
ENDINGS = [
    "(?:辞职 | 离职 | 被裁员?)了$<employer>",
    "从<employer:FIRM>(?:辞职 | 离职)",
    "(?:搬离了? | 从(?=.+搬走))<home:REGION>",
    "把<owns:THING>卖[了掉]",
]
THERE = ["住在?[那这][里儿]?<home>", "在[那这][里儿]?{AT_WORK}<employer>"]
NEGATED = [
    "{_LIKE}<dislikes:TASTE+>",
    "能?[吃喝](?!素)<avoids:TASTE+>",
]
INTRODUCTIONS = ["是<name:PROPER_NAME>"]
ON_TOPIC = {
    "name": INTRODUCTIONS,
    "work": ["是(?![在做当干搞]){_ONE}<job:THING>"],
    "medication": ["(?:每天 | 长期)?都?[在要]?(?:吃 | 服用?)着?<medication:THING+>"],
}
ANSWERS = {
    "[你您]叫什么 | [你您]的(?:名字 | 姓名) | 怎么称呼": "<name:NAME>$",
    "[你您](?:现在)?住在?哪": "在?<home:PLACE>$",
    "[你您]是哪里人 | [你您]的?老家": "<hometown:PLACE>$",
    "[你您]在哪.{0,3}(?:工作 | 上班)": "在?<employer:FIRM>$",
    "[你您]是?做什么工作 | [你您]的职业": "<job:TRADE>$",
    "[你您](?:今年)?多大": "<age:AGE>$",
    "[你您]的邮箱": "<email:EMAIL>$",
    "[你您]的(?:电话 | 手机)": "<phone:PHONE>$",
    "[你您]对什么.{0,2}过敏": "<allergy:SUBSTANCE+>",
}
BARE = "^(?:不是(?P<wrong>.+?)(?:而?是 | $))?(?:应该)?是?(?P<value>.*?)(?:才对)?(?:，?而?不是(?P<old>.+))?$"
NO_LONGER = "^(?:现在 | 已经 | 早就)*(?:不是 | 不在 | 不住 | 不 | 没有)了$"
STILL = "[你您](?:现在)?还(?P<predicate>.+?)[吗么]"
INSTEAD_OF = "(?<=...)(?<!并)，?而?不是(?P<old>{CHAR}{1,20})$"
