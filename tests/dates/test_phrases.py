"""Each case is a text, then what it means when said on Wednesday 13 September 2023."""

from datetime import UTC, datetime

import pytest

from memkit_core.text.dates import find_dates

NOW = datetime(2023, 9, 13, 12, tzinfo=UTC)

ENGLISH = """
I adopted a cat [yesterday] | 2023-09-12
[The day before yesterday] was awful | 2023-09-11
see you [the day after tomorrow] | 2023-09-15
I slept badly [last night] | 2023-09-12
[this morning] I ran | 2023-09-13
What did I cook [last Friday]? | 2023-09-08
[last Monday] | 2023-09-11
[last Wednesday] | 2023-09-06
[next Friday] | 2023-09-22
[this Friday] | 2023-09-15
I saw her [this Monday] | 2023-09-11
I went on [Friday] | 2023-09-08
On [Friday] we painted the shed | 2023-09-08
I'll go on [Monday] | 2023-09-18
I was ill. The exam is on [Friday] | 2023-09-15
lunch on [Sat]? | 2023-09-16
[Tuesday last week] | 2023-09-05
[Tuesday of next week] | 2023-09-19
[last week] | 2023-09-04 2023-09-10
[the week before last] | 2023-08-28 2023-09-03
[last weekend] | 2023-09-09 2023-09-10
[two weekends ago] | 2023-09-02 2023-09-03
[three Fridays ago] | 2023-08-25
We hiked over the [weekend] | 2023-09-09 2023-09-10
[next month] | 2023-10-01 2023-10-31
[last quarter] | 2023-04-01 2023-06-30
[earlier this year] | 2023-01-01 2023-09-13
[3 days ago] | 2023-09-10
[twenty-one days ago] | 2023-08-23
[a few days ago] | 2023-09-08 2023-09-11
[two weeks ago] | 2023-08-27 2023-09-02
[a couple of months back] | 2023-06-01 2023-07-31
[five years ago] | 2018-01-01 2018-12-31
[a year ago today] | 2022-09-13
[a year and a half ago] | 2022-02-01 2022-04-30
my exam is [in 3 days] | 2023-09-16
[ten days from now] | 2023-09-23
over [the past two weeks] | 2023-08-30 2023-09-13
in [the last month] | 2023-08-13 2023-09-13
in [May 2023] | 2023-05-01 2023-05-31
what happened in [may]? | 2023-05-01 2023-05-31
We married in [December] | 2022-12-01 2022-12-31
We are moving in [May] | 2024-05-01 2024-05-31
[May last year] | 2022-05-01 2022-05-31
[last May] | 2023-05-01 2023-05-31
[late July] | 2023-07-21 2023-07-31
[mid-August 2021] | 2021-08-11 2021-08-20
by [the end of the month] | 2023-09-21 2023-09-30
[last summer] | 2023-06-01 2023-08-31
[last winter] | 2022-12-01 2023-02-28
the [summer of 2019] | 2019-06-01 2019-08-31
[Q3 2022] | 2022-07-01 2022-09-30
back in [2019] | 2019-01-01 2019-12-31
[3 June] | 2023-06-03
[June 3rd, 2021] | 2021-06-03
the [third of June] | 2023-06-03
[Friday, 3 June 2022] | 2022-06-03
[Sept. 5] | 2023-09-05
on [8 May, 2023] | 2023-05-08
I booked a table for [October 2] | 2023-10-02
as of [December 1,2022] | 2022-12-01
He died on [May 5, 1821] | 1821-05-05
[May '21] | 2021-05-01 2021-05-31
[2020/Sep/23] | 2020-09-23
[Dec-2018] | 2018-12-01 2018-12-31
[tomorrow, Thursday] | 2023-09-14
[16 days from 1/2/2018] | 2018-01-18
[2018/1/10-2018/7/10] | 2018-01-10 2018-07-10
I'm going over the notes from [September 10] | 2023-09-10
a detailed plan for [October 30] | 2023-10-30
It was on [Feb 29] | 2020-02-29
rent is due on the [15th] | 2023-09-15
the [5th of last month] | 2023-08-05
[2023-03-05]T10:00:00Z | 2023-03-05
[3/5/2023] | 2023-03-05
[25/12/2022] | 2022-12-25
[5.3.2023] | 2023-03-05
[05-Mar-2023] | 2023-03-05
due [10/2] | 2023-10-02
[last Christmas] | 2022-12-25
[Thanksgiving 2022] | 2022-11-24
[the week before 3 June] | 2023-05-27 2023-06-02
[the Friday before 15 July 2023] | 2023-07-14
[two days after Christmas 2020] | 2020-12-27
[the week of June 8] | 2023-06-05 2023-06-11
[the first week of August 2023] | 2023-08-01 2023-08-07
[the last week of August] | 2023-08-25 2023-08-31
[the last Friday of June 2023] | 2023-06-30
[the second half of 2022] | 2022-07-01 2022-12-31
[the first two weeks of July] | 2023-07-01 2023-07-14
I was away [between March 3 and 9] | 2023-03-03 2023-03-09
[3–9 March 2021] | 2021-03-03 2021-03-09
[from November to February 2022] | 2021-11-01 2022-02-28
[Dec 28 - Jan 3, 2023] | 2022-12-28 2023-01-03
[between 2014 and 2018] | 2014-01-01 2018-12-31
[from March to now] | 2023-03-01 2023-09-13
İİ [ＹＥＳＴＥＲＤＡＹ] | 2023-09-12
"""

CHINESE = """
我[昨天]搬家了 | 2023-09-12
[前天] | 2023-09-11
[大后天]出发 | 2023-09-16
[大後天] | 2023-09-16
他说[明天]来 | 2023-09-14
[昨晚]没睡好 | 2023-09-12
[上周三]我说了什么 | 2023-09-06
[上週三] | 2023-09-06
[下个礼拜天] | 2023-09-24
[下周一]下午两点 | 2023-09-18
[10月12号，星期四] | 2023-10-12
[1995-1997年] | 1995-01-01 1997-12-31
[07年]以后 | 2007-01-01 2007-12-31
[今年的最後 3 週] | 2023-12-11 2023-12-31
[八月上半月] | 2023-08-01 2023-08-15
[上上周] | 2023-08-28 2023-09-03
[上周]一起吃的饭 | 2023-09-04 2023-09-10
[这周]天气不错 | 2023-09-11 2023-09-17
[上个周末] | 2023-09-09 2023-09-10
我[周五]去了杭州 | 2023-09-08
我打算[周一]去 | 2023-09-18
[去年五月] | 2022-05-01 2022-05-31
[去年夏天] | 2022-06-01 2022-08-31
[去年年底] | 2022-09-01 2022-12-31
[今年上半年] | 2023-01-01 2023-06-30
[上个月5号] | 2023-08-05
[上个月底] | 2023-08-21 2023-08-31
[月底]交稿 | 2023-09-21 2023-09-30
[8月中旬] | 2023-08-11 2023-08-20
[3月5号]去了医院 | 2023-03-05
[２０２２年３月５日] | 2022-03-05
[二〇二一年十二月二十五日] | 2021-12-25
[2024年04月01日 周一] | 2024-04-01
[98年]出生 | 1998-01-01 1998-12-31
[22年5月] | 2022-05-01 2022-05-31
会议在[2023-10-08]举行 | 2023-10-08
[三个月前] | 2023-06-01 2023-06-30
[半年前] | 2023-03-01 2023-03-31
[十天后] | 2023-09-23
[前几天] | 2023-09-08 2023-09-12
[最近三天] | 2023-09-10 2023-09-13
[去年国庆节] | 2022-10-01
[2023年8月的第一周] | 2023-08-01 2023-08-07
[6月3日的前一周] | 2023-05-27 2023-06-02
[从8月3日到9日] | 2023-08-03 2023-08-09
[8月3-9号] | 2023-08-03 2023-08-09
[2015年和2018年之间] | 2015-01-01 2018-12-31
"""

NO_DATE = """
I may go
This may help, and logging in may fail
May I ask? Option 2 may be better
You may first need a key
We sat in the sun
when we last sat down
They march on, and march 5 miles a day
April and June are my sisters, and Jan is my aunt
I took the SAT
Upgrade from 3.11.7 to version 2023.1.5
a ratio of 3/4, and 1/2 cup of milk
We're on 24/7
It costs $2019, or 19.99 a month
Say it in 2000 words
Order 2023-11-05-7731, order 2023-11-05 and KX-2021-03-04
Call 555-12-2020-1 or 192.168.1.10
I swim every Friday and on Mondays
my last year of school
The next day we left
I read it in two days
I haven't been there in 3 years
the 3rd floor, on the 2nd try
I like summer, and this Spring Boot app
a Christmas tree on Black Friday
February 30, 2023
now or never
This may or may not work
the previous Monday
正月初一
《明日之后》
坐5号线到3号楼
我每周三游泳，一周三次
以前天天加班，然后天气变冷了
目前年薪不高
这是后天培养的
我工作了20年，学了三个月
三日游多少钱
看一下周围
农历八月十五
如今天气变了
2023年2月30日
"""


@pytest.mark.parametrize("case", [*ENGLISH.strip().splitlines(), *CHINESE.strip().splitlines()])
def test_a_phrase_is_found_whole_and_resolved(case):
    marked, days = case.split(" | ")
    text = marked.replace("[", "").replace("]", "")
    found = [(text[m.start : m.end], str(m.first), str(m.last)) for m in find_dates(text, NOW)]
    assert found == [(marked[marked.index("[") + 1 : marked.index("]")], days[:10], days[-10:])]


@pytest.mark.parametrize("text", NO_DATE.strip().splitlines())
def test_a_look_alike_holds_no_date(text):
    assert find_dates(text, NOW) == []
