"""The ways in which people state facts about themselves.

Each pattern matches from the start of a standard clause. In its wording, `{verb}` is the group of
that name in the third person, and `{}` is the value.
"""

from typing import Literal, NamedTuple

import regex

from memory.learning.language.attributes import (
    ATTRIBUTES,
    DISLIKES,
    EMPLOYER,
    HOME,
    LIKES,
    MOVE,
    NAME,
    PLAN,
)
from memory.learning.language.entities import NAME as PROPER_NAME
from memory.learning.language.names import CAPITALISED_TECHNOLOGIES, TECHNOLOGIES

_JOB = (
    r"(?:\w{2,}(?:ist|ian|ant|ect|eer|tor|ner|per|ger|cer|yst|ser|sor|ter|der|her|yer|ver|ker|ler|mer|ber)"
    r"|nurse|chef|lead|head|rep|intern|apprentice|trainee|associate|executive|agent|clerk|midwife|vet"
    r"|professor|solicitor|electrician|plumber|cashier|barista|carer|steward|crew|technician|therapist|paralegal|paramedic|mechanic|pilot|coach|surgeon|admin|dev|representative|attorney|c[a-z]o|vp|pm|sre|dba|gp)"
)
_NO_JOB = (
    r"(?!(?:\w+ ){0,3}(?:bit|little|fan|believer|sucker|lover|disaster|stickler|stranger|beginner|customer"
    r"|subscriber|perfectionist|worrier|loser|mother|father|member|speaker|user|learner|holder|different|the|an?|one|person|aider|owner of|number|matter|later|after|never|over|under|other|better|together)\b)"
)
_ROLE = rf"{_NO_JOB}(?:[\w&/-]+ ){{0,3}}?{_JOB}(?: of [\w&]+(?: [\w&]+)??)?(?= (?:at|for|with|in|on|here|and|by|based|now|from|who)\b|$)"
_KIN = (
    r"(?:kids?|child(?:ren)?|sons?|daughters?|twins|bab(?:y|ies)|toddlers?|teenagers?|newborn|wife|husband"
    r"|dogs?|cats?|pupp(?:y|ies)|kittens?|rabbits?|grand(?:kids|children|sons?|daughters?)|boys|girls)"
)
_CONDITION = (
    r"(?:(?:type \w+ )?diabetes|asthma|adhd|dyslexia|dyspraxia|epilepsy|migraines|arthritis|rsi|tinnitus|autism"
    r"|crohn's(?: disease)?|co?eliac(?: disease)?|low vision|hearing loss|(?:\w+ )?(?:allergy|intolerance|impairment))"
)
_HEALTH = (
    r"(?:vegan|vegetarian|pescatarian|diabetic|dyslexic|co?eliac|asthmatic|autistic|epileptic|deaf|blind|teetotal"
    r"|colou?r[- ]?blind|hard of hearing|partially sighted|visually impaired|(?:gluten|dairy)[- ]free|\w+[- ]intolerant)"
)
_WEEK = (
    r"(?:nights?|weekends?|remote(?:ly)?|part[- ]time|full[- ]time|from home|compressed|hybrid|shifts?"
    r"|mornings|afternoons|evenings|days|hours|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mon|\d+(?::\d\d)? ?(?:am)? ?(?:-|to) ?\d+\w*)"
)
_ALLERGEN = (
    r"(?:\w*nuts?|almonds?|cashews?|\w*fish|seafood|prawns?|shrimp|\w+cillin|aspirin|ibuprofen|codeine|sulfa|gluten|wheat"
    r"|dairy|milk|lactose|latex|eggs?|sesame|soya?|mustard|celery|kiwi|\w+berries|cats?|dogs?|pollen|dust|mou?ld|nickel"
    r"|bees?|wasps?|stings?|perfumes?|fragrances?|meat|pork|beef|alcohol|halal|kosher|mushrooms?|feathers?)"
)
_FOODS = rf"(?:\w+ )??{_ALLERGEN}(?: (?:and|or) (?:\w+ )??{_ALLERGEN})?"
_LANGUAGE = (
    r"(?:(?:brazilian |sign )?(?:english|spanish|french|german|italian|portuguese|dutch|polish|russian|ukrainian|czech"
    r"|swedish|norwegian|danish|finnish|greek|turkish|arabic|hebrew|farsi|persian|hindi|urdu|punjabi|bengali|tamil"
    r"|telugu|gujarati|mandarin|cantonese|chinese|japanese|korean|vietnamese|thai|tagalog|malay|indonesian|swahili"
    r"|yoruba|igbo|zulu|xhosa|afrikaans|amharic|somali|welsh|irish|catalan|basque|romanian|hungarian|bsl|asl))"
)
_LANGUAGES = rf"{_LANGUAGE}(?: (?:and|or) (?:some |a little |basic )?{_LANGUAGE})?"
_TOOL = rf"(?:{'|'.join(sorted(TECHNOLOGIES))}|mac|vs code|power bi|(?-i:{'|'.join(sorted(map(str.title, CAPITALISED_TECHNOLOGIES)))}))"
_TOOLS = rf"{_TOOL}(?: (?:and|or) {_TOOL})?"
_TEAM = r"(?P<value>(?:[\w&-]+ ){1,3}?(?:team|squad|department|dept|unit|desk|group|crew|division|ward))"
_BOSS = r"(?:new |line |direct )?(?:manager|boss|supervisor|team lead)"
_PROPER = rf"(?-i:(?>{PROPER_NAME}))"
_ADDRESS = r"(?:[\w.+-]{0,64}@[\w.-]+|(?:ext(?:ension|\.)? ?)\d+|\+?\d[\d ()-]{2,20})"
_YEARS = r"(?:(?:over|nearly|about|almost) )?(?:\w+ years|a decade)"
# Only words that leave the place as it is: any word at all would let in "nowhere".
_THERE = r"(?:(?:alone|here|right|just|up|down|over|out|back|now|permanently|mostly|mainly|and work|with \w+) ){0,2}?"
_ZONE = r"(?:(?:utc|gmt)(?: ?[+-] ?\d[\d:]*)?|(?-i:[A-Z]{1,3}T)|\w+ time(?: ?zone)?)\b"

Shape = Literal["name", "organization", "thing", "phrase", "exact"]


class Phrasing(NamedTuple):
    attribute: str
    pattern: regex.Pattern[str]
    says: str
    # How the value is cut from what follows the pattern; `exact` takes the group `value`.
    shape: Shape
    is_retraction: bool
    is_firm: bool


def _way(
    attribute: str,
    pattern: str,
    shape: Shape = "exact",
    says: str = "",
    *,
    retracts: bool = False,
    firm: bool = True,
) -> Phrasing:
    compiled = regex.compile(pattern + r"\b" * (shape == "exact"), regex.I)
    return Phrasing(attribute, compiled, says or ATTRIBUTES[attribute].says, shape, retracts, firm)


# After "I". Of those for one attribute, the first that fits is taken.
OF_SELF = [
    _way(NAME, r"(?:am called|go by) ", "name", "goes by {}", firm=False),
    _way(NAME, r"(?:have )?changed my (?:sur)?name to ", "name"),
    _way(
        NAME,
        rf"am (?!{_LANGUAGE}\b|\w+(?:ing|ly|ed|ic)\b|(?:off|on|in|part|not)\b|{_HEALTH}\b|\w+(?:ian|ish|ese|can)\b|(?-i:[A-Z]{{2}}))(?P<value>{_PROPER})(?=$| from | in | and | by the)",
        firm=False,
    ),
    _way(
        HOME,
        rf"(?:live|am living|reside|am residing|(?:have )?settled|(?:share|rent) a (?:flat|house|apartment)|have (?:been living|lived)(?=.* (?:since|for|all my) )) {_THERE}in ",
        "name",
    ),
    _way(
        HOME,
        rf"(?:live|am living) {_THERE}(?P<verb>near|outside(?: of)?) ",
        "name",
        "lives {verb} {}",
    ),
    _way(HOME, rf"am (?:based|located) {_THERE}(?:in|out of) ", "name", "is based in {}"),
    _way(HOME, rf"am (?:based|located) {_THERE}near ", "name", "is based near {}"),
    _way(
        HOME,
        rf"(?:work|am based) (?:out of|from|in|at) (?:the|our) (?P<value>{_PROPER}) (?:office|branch|site|depot)",
        says="is based in {}",
        firm=False,
    ),
    _way(
        HOME,
        r"(?:have )?(?:relocated|moved house|moved home|emigrated)(?: from [\w ]{2,30}?)? to ",
        "name",
    ),
    _way(HOME, r"(?:have )?moved (?:out of|away from) |used to live in ", "name", retracts=True),
    _way(MOVE, r"(?:have )?moved(?: over| back)?(?: from [\w ]{2,30}?)? to ", "name"),
    _way(
        "origin",
        r"(?:am (?:originally )?from|(?:originally )?come from|grew up in|was born(?: and (?:raised|bred))? in) ",
        "name",
    ),
    _way(
        EMPLOYER,
        r"(?:work|am working|am employed|drive|teach(?: \w+)?|have (?:been working|worked)(?=.* (?:since|for) ))(?: as an? [\w ]{3,40}?| in \w+(?: \w+)?| nights)? (?:at|for|by) ",
        "name",
    ),
    _way(EMPLOYER, rf"am (?:an?|the) {_ROLE} (?:at|with|for) ", "name"),
    _way(EMPLOYER, r"have been (?:at|with) (?=.*\b(?:years?|months|since)\b)", "name"),
    _way(EMPLOYER, r"am (?:at|with) ", "organization"),
    _way(
        EMPLOYER,
        r"(?:have )?(?:joined|started(?: working| work| a (?:new )?job)? (?:at|for)|(?:took|taken|got) a (?:new )?job (?:at|with)) (?!the )",
        "name",
    ),
    _way(
        EMPLOYER,
        r"(?:have )?(?:left|quit|resigned from|stopped working (?:at|for))(?: my job at)? (?!the )|used to work (?:at|for) ",
        "name",
        retracts=True,
    ),
    _way(
        "role",
        rf"(?:am|(?:work|am working|(?:have )?(?:started|joined))(?: [\w& ]{{2,50}}?)? as) (?P<value>(?:an?|the|our) {_ROLE})",
        says="is {}",
    ),
    _way(
        "role",
        rf"(?:(?:got|was|have been|have got) )?promoted to (?P<value>{_ROLE})",
        says="is now {}",
    ),
    _way(
        "role",
        rf"(?:used to be|(?:have )?stepped down as) (?P<value>(?:an? )?{_ROLE})",
        says="is {}",
        retracts=True,
    ),
    _way("role", r"am (?P<value>(?:the )?(?:head|director|vp|chief) of \w+)", says="is {}"),
    _way("role", r"am (?P<verb>responsible for|in charge of) ", "thing", "is {verb} {}"),
    _way(
        "role",
        rf"(?P<verb>manage|oversee|look after|head up|supervise|handle|teach|run|lead) (?!{_TOOL}\b|project |out |into |late|to |away|a (?:mile|lot)|\d)",
        "thing",
        "{verb} {}",
    ),
    _way(
        "team",
        rf"(?:am|work|sit|(?:have )?(?:moved|transferred)) (?:on|in|part of|with|to) (?:the |our )?{_TEAM}",
        says="is in the {}",
    ),
    _way("team", r"(?:(?:have )?transferred (?:in)?to|am part of) (?!the )", "name", "is in {}"),
    _way("team", rf"(?:have )?joined the {_TEAM}", says="is in the {}"),
    _way("team", rf"(?:have )?left the {_TEAM}", says="is in the {}", retracts=True),
    _way(
        "team",
        r"(?:am|work|sit) in (?P<value>(?:hr|finance|legal|marketing|sales|procurement|payroll|compliance|engineering|accounts(?: \w+able)?|operations|customer \w+|facilities|(?-i:IT|QA)))(?=$| at | and | now)",
        says="is in {}",
    ),
    _way(
        "manager",
        r"(?:report|am reporting|answer) (?:directly )?(?:in)?to |(?:work|sit) under ",
        "name",
    ),
    _way(
        LIKES,
        r"(?P<verb>prefer|like|love|enjoy|adore) (?!to (?:think|know|see|say)\b)",
        "phrase",
        "{verb} {}",
    ),
    _way(
        LIKES,
        r"am (?:a (?:big |huge |massive )?fan of|a sucker for|keen on|(?:mad|crazy) about|obsessed with|into) ",
        "phrase",
    ),
    _way(
        LIKES,
        r"am a (?:(?:big|huge|massive|keen|lifelong) )?(?!big|huge|massive)(?P<value>\w+(?: \w+)?) fan$",
    ),
    _way(
        DISLIKES,
        r"(?P<verb>hate|dislike|loathe|detest|despise|dread) (?!to\b)",
        "phrase",
        "{verb} {}",
    ),
    _way(DISLIKES, r"cannot (?:stand|bear|abide) ", "phrase"),
    _way(
        "uses",
        r"(?:use|have been using|(?:code|program|develop) in|rely on) (?!an? (?:wheelchair|screen|hearing))",
        "thing",
    ),
    _way(
        "uses",
        rf"(?:am (?:on|using|running)|run|(?:have )?switched (?:over )?to|live in|work (?:in|on|with)|(?:do|keep|track|write|draft|manage|build|design|edit)(?: \w+){{1,4}} (?:in|on|with)) (?:an? )?(?P<value>{_TOOLS})",
    ),
    _way(
        "uses",
        r"(?:(?:have )?switched (?:over )?to|(?:do|keep|track|log|write|draft|build|design|edit|model)(?: (?:all|everything|most|my|the|our)(?: \w+){0,3})? (?:in|on)) (?:an? )?(?=(?-i:i?\p{Lu}))(?!\w+day)",
        "thing",
    ),
    _way(
        "uses",
        r"(?:have )?(?:stopped using|ditched|uninstalled) |used to use ",
        "thing",
        retracts=True,
    ),
    _way(
        "project",
        r"(?:am|have been) (?P<verb>working on|building|leading|migrating|developing|rolling out|heading up|overseeing|coordinating) (?!(?:an?|the|my) (?:\w+ )?(?:e?mail|reply|slide|deck|report|ticket|draft|bug|fix|list|table|query)s?\b)",
        "thing",
        "is {verb} {}",
    ),
    _way(
        "project",
        r"(?:am (?:on|running|managing)|lead|run|head up|manage|own) (?P<value>the (?:[\w-]+ ){1,3}(?:project|migration|rollout|programme|redesign|launch)|project \w+)",
    ),
    _way(
        "goal",
        r"(?:want|hope|aim|plan|am (?:aiming|hoping|determined|planning)|would (?:like|love)) to (?=become|be an? |pay off|work my way|run a (?:half )?marathon|move into|qualify|get (?:promoted|into|chartered|certified)|retire|make partner|(?:open|start|run|lead) my own)",
        "phrase",
    ),
    _way(
        "goal",
        r"am (?P<verb>training for|working towards?|saving (?:up )?for|aiming for) ",
        "thing",
        "is {verb} {}",
    ),
    _way(
        "knows",
        rf"(?:speak|read|am fluent in|am an? (?:native|fluent)|am bilingual in) (?:fluent )?(?P<value>{_LANGUAGES})",
        says="speaks {}",
    ),
    _way(
        "knows",
        r"(?P<verb>have|hold) (?:got )?(?P<value>(?:an?|my) (?:[\w']+ ){0,3}(?:degree|phd|mba|master'?s|doctorate|diploma|licen[cs]e|certification|certificate|qualification)(?: in \w+(?: \w+)?)?)",
        says="{verb} {}",
    ),
    _way(
        "knows",
        rf"have (?P<value>{_YEARS}'?(?: of)? experience (?:in|with|of|as) \w+(?: \w+)?)",
        says="has {}",
    ),
    _way("knows", rf"(?:have )?spent {_YEARS} (?:in|as|doing) ", "thing", "has experience of {}"),
    _way(
        "knows",
        rf"(?:know|am (?:good|handy|comfortable|proficient|experienced) (?:with|at|in)|have been (?:writing|doing)) (?P<value>{_TOOLS})",
    ),
    _way("knows", r"am (?P<verb>certified in|trained in|qualified in) ", "thing", "is {verb} {}"),
    _way("studies", r"(?:am|have been) (?:studying|revising) for ", "thing", "is studying for {}"),
    _way(
        "studies",
        r"(?:am|have been) (?:learning|studying|teaching myself|picking up|brushing up on) (?!the )",
        "thing",
    ),
    _way(
        "studies",
        r"am (?:doing|taking|halfway through|enrolled (?:in|on)) (?P<value>(?:an?|my) (?:[\w-]+ ){0,3}(?:course|master'?s|degree|mba|phd|diploma|apprenticeship|class)(?: in \w+(?: \w+)?)?)",
        says="is doing {}",
    ),
    _way(
        "studies",
        r"(?:have )?(?:stopped|quit|(?:gave|given) up(?: on)?) (?:learning|studying) ",
        "thing",
        retracts=True,
    ),
    _way(
        "health",
        rf"am (?:\w+ly )?(?P<verb>allergic|intolerant) to (?P<value>{_FOODS})",
        says="is {verb} to {}",
    ),
    _way(
        "health",
        rf"am (?:an? |strictly |red[- ]green |partially |type \w+ )?(?P<value>{_HEALTH})",
        says="is {}",
    ),
    _way(
        "health",
        rf"have (?:got )?(?P<value>(?:an? )?(?:severe |mild |chronic |serious |bad )?{_CONDITION})",
        says="has {}",
    ),
    _way(
        "health",
        r"(?P<verb>use|need|wear) (?P<value>(?:an? )?(?:wheelchair|screen ?reader|hearing aids?|walking stick|captions|step-free access))",
        says="{verb} {}",
    ),
    _way("health", rf"cannot (?:eat|have) (?P<value>{_FOODS})", says="cannot eat {}"),
    _way("health", r"(?P<verb>eat|keep) (?P<value>halal|kosher)", says="{verb} {}"),
    _way(
        "family",
        rf"have (?:got )?(?P<value>(?:(?:an?|one|two|three|four|five|\d) )?(?:[\w-]+ ){{0,3}}?{_KIN}(?: (?:called|named) \w+)?)",
        says="has {}",
    ),
    _way("family", r"am married to (?!my )", "name", "is married to {}"),
    _way(
        "schedule",
        rf"work (?=(?:[\w-]+ ){{0,3}}{_WEEK}\b)(?!at |for |with |in |best|better)",
        "phrase",
    ),
    _way(
        "schedule",
        rf"am (?:on|in) (?!time|a |the )(?P<value>{_ZONE}|nights|(?:\w+ )shifts)",
        says="is on {}",
    ),
    _way(
        "schedule",
        rf"am (?P<value>(?:fully )?(?:remote|part[- ]time)|(?:off|in the office|in) (?:on |every )?{_WEEK}(?<=s)(?: and {_WEEK})?)",
        says="is {}",
    ),
    _way(
        "schedule",
        r"(?P<verb>start|finish|leave|log off) (?=at \d.* (?:every|each|most|on \w+days))",
        "phrase",
        "{verb} {}",
    ),
    _way(
        PLAN,
        r"(?:am|will be) (?=(?:on (?:\w+ )?(?:leave|holiday|vacation|sabbatical)|off|away|out|travell?ing|flying|moving|relocating|going on|in (?-i:\p{Lu})|starting (?:at|in)))",
        "phrase",
        "is {}",
    ),
]

# Clauses with no "I".
OF_OWN = [
    _way(NAME, r"(?:my|the) (?:full |first |legal |preferred )?name is (?:now )?", "name"),
    _way(
        NAME,
        r"(?:you can |everyone |people |most people |friends )?calls? me ",
        "name",
        "goes by {}",
        firm=False,
    ),
    _way(
        NAME,
        rf"(?:this is |it'?s (?=\w+ (?:again|here))|(?=.* here\b))(?!{_TOOL}\b|{_ROLE})(?P<value>{_PROPER})(?= here(?:$| from)| from | again|(?<= \w+ \w+ \w+)$)",
        firm=False,
    ),
    _way(HOME, r"(?:my )?home is (?:now )?(?:in )?", "name"),
    _way("origin", r"my home ?town is ", "name"),
    _way("origin", rf"(?P<value>{_PROPER}) born and (?:bred|raised)"),
    _way("team", r"my (?:team|department) is (?:called |the )?", "name", "is in {}"),
    _way("knows", r"my background is in ", "thing", "has a background in {}"),
    _way(
        LIKES,
        r"(?!no(?:thing|ne)?\b|neither)(?P<value>(?:\w+ ){0,2}\w+) (?:(?:is|are) my (?:favou?rite|go-to|preference)|(?:suits?|works?) (?:best for me|me best))",
    ),
    _way(
        DISLIKES,
        r"(?P<value>(?:[\w-]+ ){0,2}\w+) (?:(?:is|are) (?:my|a) pet (?:hate|peeve)|drives? me (?:mad|nuts|crazy|up the wall))",
    ),
    _way(EMPLOYER, r"my (?:new |current )?(?:employer|company) is (?:called )?", "name"),
    _way(EMPLOYER, rf"(?:this is {_PROPER}|{_PROPER} here) from ", "organization"),
    _way("role", r"my (?:job title|title|role|job) is (?:now )?", "thing"),
    _way("role", rf"(?P<value>{_ROLE}) here$", says="is a {}"),
    _way("manager", rf"my {_BOSS} is (?:now )?(?!{_LANGUAGE}$)", "name"),
    _way("manager", rf"(?P<value>{_PROPER}) (?:is (?:now )?my {_BOSS}|manages me)"),
    _way("manager", rf"(?P<value>{_PROPER}) is (?:not|no longer) my {_BOSS}", retracts=True),
    _way("uses", rf"(?P<value>{_TOOL}) user(?: here)?$"),
    _way(
        "uses",
        r"my (?:work )?(?:phone|laptop|machine|editor|browser|ide) is (?:an? )?(?=(?-i:\p{Lu}|i\p{Lu}))",
        "thing",
    ),
    _way(LIKES, r"my (?P<verb>favou?rite(?: \w+){1,4}?) is ", "thing", "has {} as their {verb}"),
    _way("project", r"my (?:main |current |big )?project(?: \w+){0,3}? is ", "thing"),
    _way(
        "goal",
        r"(?:my (?:[\w-]+ )?(?:goal|aim|ambition|dream)|the (?:goal|dream))(?: \w+){0,3} is to ",
        "phrase",
    ),
    _way(
        "knows", rf"(?P<value>{_LANGUAGE}) is my (?:first|native|second|mother) ", says="speaks {}"
    ),
    _way(
        "knows",
        rf"my (?:first|native|mother) (?:language|tongue) is (?P<value>{_LANGUAGE})",
        says="speaks {}",
    ),
    _way(
        "contact",
        rf"(?:my|(?:the )?best) (?P<verb>(?:\w+ ){{0,2}}(?:e?-?mail(?: address)?|number|phone|mobile|cell|extension|handle|line))(?: for me)? is (?:now )?(?P<value>{_ADDRESS})",
        says="has the {verb} {}",
    ),
    _way(
        "contact", rf"(?:you can )?(?:always )?(?:reach|contact) me (?:at|on) (?P<value>{_ADDRESS})"
    ),
    _way("contact", r"(?:my )?pronouns(?: are)? (?P<value>\w+/\w+)", says="has the pronouns {}"),
    _way(
        "contact",
        r"my (?:home |postal |mailing )?address is (?=\d)",
        "phrase",
        "has the address {}",
    ),
    _way(
        "schedule",
        r"my (?P<verb>time ?zone|(?:working |usual )?hours|shifts?|(?:office|working) days) (?:is|are) ",
        "phrase",
        "has the {verb} {}",
    ),
]

# Taken for granted, wherever they stand: "Can I add my wife to the plan?" says that there is one.
PRESUPPOSED = [
    _way(
        "family",
        rf"(?<! is )\bmy (?P<value>(?:(?:two|three|\w+-year-old) )?(?:{_KIN}|partner|girlfriend|boyfriend|fianc\w+)(?:,? {_PROPER})?)(?!-| (?:ate|team|in crime|brother|sister))",
        says="has mentioned their {}",
    ),
    _way("manager", rf"\bmy {_BOSS},? (?P<value>{_PROPER})"),
    _way("manager", rf"(?P<value>{_PROPER}),? (?:(?:who is|s?he(?: is|'s)) )my {_BOSS}"),
    _way(
        "health",
        rf"\bmy (?P<value>{_CONDITION})(?! (?:research|study|project|app|patient|clinic|charity|test))",
        says="has {}",
    ),
]

# Words that say enough wherever they stand, in a clause that is about nobody else.
CUED = [
    _way(
        "health",
        rf"\b(?:have|get|got|(?:diagnosed|live|living|struggle|deal|someone) with|suffer from) (?P<value>(?:an? )?(?:severe |mild )?{_CONDITION})",
        says="has {}",
    ),
    _way(
        "health",
        rf"^(?:an? |severe |mild )?(?P<value>{_CONDITION}|{_HEALTH})(?: here)?$",
        says="has this health or dietary need: {}",
    ),
    _way(
        "knows",
        rf"(?:^(?:am )?(?:an? )?|\bspeak |\band )(?:native|fluent) (?P<value>{_LANGUAGES})",
        says="speaks {}",
    ),
    _way(
        "contact",
        rf"\b(?:(?:to|reach|text|e?mail|ring|call|find) me (?:at|on)|^(?:cell|mobile|email|extension|number) is) (?P<value>{_ADDRESS})",
    ),
    _way(
        "contact", r"\b(?P<value>(?:she|he|they)/(?:her|him|them|they))", says="has the pronouns {}"
    ),
    _way(
        "studies",
        r"\b(?:taking|doing|started|enrolled (?:on|in)|year of|through) (?P<value>(?:an? |my )?(?:[\w-]+ ){1,3}(?:lessons|classes|course|degree|apprenticeship)(?: in \w+)?)",
        says="is taking {}",
    ),
    _way(
        "family",
        rf"(?:^|(?:^|\b(?:married|mum|mom|dad|parent|home|live(?: in \w+)?) )with |\b(?:mum|mom|dad|mother|father|parent) (?:of|to) )(?P<value>(?:a|one|two|three|four) (?:\w+ )?{_KIN})",
        says="has {}",
    ),
    _way(
        "schedule",
        r"(?:^|\b(?:on|work|working|do|doing|(?:moved|switched) to) )(?P<value>(?:a )?(?:four|three|[34])[- ]day week|(?:night|early|late|rotating) shifts|compressed hours)",
        says="works {}",
    ),
    _way(
        PLAN,
        r"(?=\b(?:(?:mat|pat|maternity|paternity|parental|annual|study) leave|sabbatical|honeymoon|jury (?:service|duty)|secondment)\b)",
        "phrase",
        "has this planned: {}",
    ),
]
