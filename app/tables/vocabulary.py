"""The words that reading depends on. All are in `match_key` form, unless a comment says not."""

# --- Cells ---

SPREADSHEET_ERRORS = frozenset({
    "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!",
    "#error!", "#getting_data", "#nv", "#wert!", "#bezug!", "#n/d", "#¡div/0!", "#¡valor!",
})  # fmt: skip

# Missing in a column of any type.
NO_VALUE = SPREADSHEET_ERRORS | {
    "", "-", "--", "---", "/", "?", ".", "n/a", "n.a.", "\\n",
}  # fmt: skip

# How programs write "no value". Matched as written, because Null and Nan are also names.
PROGRAM_NULLS = frozenset({"NULL", "null", "NaN", "nan", "<NA>", "NaT"})

# A row that carries one of these may hold 0 where it means "no score".
ZERO_FLAGS = ("缺考", "旷考", "缓考", "作弊", "舞弊", "曠考", "緩考")

# Missing among grades, numbers and dates; in any other category they may be real values.
NO_GRADE = NO_VALUE | set(ZERO_FLAGS) | {
    "na", "ex", "exc", "excused", "exempt", "abs", "absent", "needs grading", "in progress",
    "not graded", "ungraded", "免修", "免考", "缺", "未考",
}  # fmt: skip

# Missing among numbers and dates. Beside pass and fail, or low and high, these are outcomes.
NO_SCORE = NO_GRADE | {
    "null", "none", "nil", "<na>", "nat", "missing", "incomplete", "inc", "not submitted",
    "pending", "tbd", "withdrawn", "缺交", "未交", "请假", "病假", "休学", "违纪", "取消资格", "无",
    "暂无", "無",
}  # fmt: skip

# May stand beside any number.
SIGNS_OF_NUMBER = frozenset({
    "%", "$", "€", "£", "¥", "元", "分", "岁", "次", "人", "pt", "pts", "point", "points", "mark",
    "marks",
})  # fmt: skip

# The rest may stand only beside a column's numbers as a whole: 90 min among hours is not 90.
UNITS = SIGNS_OF_NUMBER | {
    "usd", "eur", "gbp", "天", "小时", "分钟", "s", "sec", "ms", "min", "mins", "minutes", "h",
    "hr", "hrs", "hour", "hours", "day", "days", "weeks", "yr", "yrs", "years", "mg", "g", "kg",
    "lb", "lbs", "mm", "cm", "m", "km", "m2", "m3", "ml", "l", "kg/m3", "mg/l", "kpa", "mpa",
    "kw", "kwh", "°c", "°f",
}  # fmt: skip

# Withdrawn and incomplete. They are outcomes that earn no credit, so they rank below F.
UNFINISHED = ("w", "wf", "i")

# Each from the lowest grade to the highest; spellings of one grade stand side by side.
ACHIEVEMENT_SCALES = (
    ("不及格", "不合格", "不通过", "差", "及格", "合格", "通过", "中", "中等", "良", "良好",
     "优", "優", "优秀", "優秀"),
    (*UNFINISHED, "u", "f", "e", "e+", "d-", "d", "d+", "c-", "c", "c+", "b-", "b", "b+", "a-", "a",
     "a+", "a*"),
    ("fail", "pass", "credit", "merit", "distinction", "high distinction"),
    ("very poor", "poor", "fair", "satisfactory", "average", "good", "very good", "excellent"),
)  # fmt: skip
# Which end of the others is the good one depends on what is measured.
GRADE_SCALES = (
    *ACHIEVEMENT_SCALES,
    ("very low", "low", "medium", "high", "very high"),
    ("strongly disagree", "disagree", "somewhat disagree", "neutral", "neither agree nor disagree",
     "somewhat agree", "agree", "strongly agree"),
    ("never", "rarely", "sometimes", "often", "usually", "always"),
)  # fmt: skip

MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip

# --- Headers: patterns for a whole header, split into lower-case words ---

_PERSON = "student|pupil|learner|candidate|user|person|participant|subject id|patient|employee|stu"
PERSON_ID = (
    rf"(.* )?({_PERSON}|roll|matric\w*|admission|registration|enrol+ment|exam|seat|sis|login|"
    rf"national) ?(id|number|no|nr|num|code)( \d+)?|id ?({_PERSON}|number|no)|id|uid|uuid|guid|sid|"
    r"upn|ssn|sourced ?id|user ?name|login|(.* )?e ?mail( address)?|(.* )?(tele)?phone( number)?|"
    r"matrikel\w*|matr[ií]cula|.*(学号|學號|考号|考生号|证号|证件号|学籍号|工号|手机号|邮箱)码?|"
    r"学生(编号|id)|身份证|用户名|电话"
)
PERSON = rf"{_PERSON}|学生|學生|考生"
PERSON_NAME = (
    rf"(({_PERSON}|first|last|full|given|family|middle|preferred|display|legal|sortable|parent|"
    r"guardian)( s)? ?)*names?|surname|forename|last ?first|(vor|nach)name|nom|prénom|nombre|nome|"
    r"apellidos?|first|last|.*姓名|名字|姓|名"
)
# Names something that many people are in. It has no accents.
GROUP = (
    r"(.* )?(school|campus|site|district|region|grade|year group|class|section|course|subject|"
    r"department|faculty|program(me)?|major|schule|ecole|escuela|escola)( (name|id|code|level))?|"
    r".*(学校|學校|校区|年级|班级|课程|科目|专业|学院|地区)(名称|代码)?"
)
# Names a thing: an id when it is different in most rows, else a category.
CODE = (
    r".* (id|code|key)|id .*|code|zip|postcode|(course|section|class|room|school|sample|specimen|"
    r"record|serial|case|order|account) ?(id|number|no|nr)|.*(编号|編號|代码|编码|课程号|[^a-z]id)"
)
ROW_NUMBER = (
    r"|no|nr|n°|num|number|row|row (no|number)|index|idx|s ?no?|unnamed 0|column 1|序号|序號"
)
DATE = r"(.* )?(date|dob|birthday)( .*)?|.*日期"
TALLY = r".*(count|number of|absences|attempts|times|次数|人数|学分|credits).*"

# --- Rows that are not data: patterns for a whole cell ---

# Rows under the header that describe the columns.
ANNOTATION = (
    r"points|((max(imum)?|highest|total|points|marks) )?(possible|available)"
    r"( (points|marks?|score))?|max(imum)?\.?( (points|marks?|score))?|out of|full marks|"
    r"total (points|marks)|weight(ing)?s?|(due )?date|units?|满分|滿分|分值|权重|比例|单位"
)
# Summary labels, by the statistic that they announce.
SUMMARIES = {
    "sum": r"(grand |sub-?)?totals?|sum|summe|gesamt|合计|合計|总计|總計|小计|总和|总分",
    "mean": r"((class|course|overall|group) )?(averages?|mean|avg\.?)|mittelwert|durchschnitt|"
    r"moyenne|promedio|média|(班级|年级)?(平均|均)(分|值|成绩)?",
    "other": r"median|max(imum)?|min(imum)?|highest|lowest|count|sd|stdev|"
    r"std\.?( ?dev(iation)?)?|"
    r"standard deviation|pass rate|(number|no\.) of students|"
    r"最高分?|最低分?|中位数|标准差|及格率|优秀率|.{0,3}人数",
}
# The same within a longer label, such as "Year 9 average". Only its numbers can prove such a row.
SUMMARY_WORDS = {"sum": r"\btotals?\b|合计|总计", "mean": r"\b(averages?|mean|avg)\b|平均|均分"}
# A line that names the group whose students follow.
GROUP_HEADING = r"(class|section|group|period|year|grade|form):? (\d\w{0,3}|[a-z]\d?)|.+班"
# Labels that are also people's names.
NAMES_TOO = frozenset({"max", "min"})
# How a line under a table begins.
NOTE = (
    r"notes?\b|source\b|sign(ed|ature)|printed|generated|exported|downloaded|page \d|end of|"
    r"(teacher|instructor|date|legend)$|"
    r"copyright|confidential|.*(签名|签字|盖章|制表|审核|打印)|说明|备注|注\b|[*©`(\[]|#\D|[=_~-]{3}"
)
# The account that a learning platform adds for previewing a course.
TEST_STUDENTS = frozenset({"student, test", "test student", "student test", "测试学生"})

# The order of named terms within a calendar year. A school year starts from autumn.
SEASONS = {"winter": 0, "spring": 1, "春": 1, "summer": 2, "夏": 2, "autumn": 3, "fall": 3, "秋": 3}
