"""Questions whose answer is a cell, a row or some rows."""

from training_sheets import answers
from training_sheets.answers import need
from training_sheets.asker import Asker, Draft
from training_sheets.filters import about, equal, other_row, some, threshold
from training_sheets.model import GROUPS, LABELS, NUMBERS, Column, number
from training_sheets.periods import period

CELL = (
    "What [is|is|was] the {col} [of|for] {r}?",
    "[Give me|Tell me|Show me|Find|Look up|I need|Can you tell me|Please check] the {col} [for|of] {r}",
    "{col} [for|of] {r}[?|]|{r} {col}",
    "What {col} [do we have|is listed|is recorded|is down] for {r}?|For {r}, what is the {col}?",
)


def cell_question(asker: Asker, column: Column) -> str:
    name = asker.mention(asker.anchor, column)
    forms = list(CELL)
    if asker.sheet.of("staff"):
        forms += ["What is {r}'s {col}?|[Do you know|Do you have|Get me] {r}'s {col}"] * 2
    return asker.say(*forms, *[column.ask] * 7, r=name, col=asker.word(column))


def lookup(asker: Asker) -> Draft:
    column = asker.pick([column for column in asker.sheet.columns if column.type != "flag"])
    return Draft("lookup", cell_question(asker, column), lambda: asker.sheet.plain(asker.anchor[column.key]))


def lookup_by_keys(asker: Asker) -> Draft:
    column = asker.pick(asker.sheet.of(*NUMBERS, *GROUPS, "date"))
    filters = some(asker, "equal|equal equal|equal", column)
    if len(filters) == 1:
        dates = [each for each in asker.sheet.schema.columns if each.type == "date"]
        need(len(dates) == 1 and dates[0] != column)
        filters.append(period(asker, asker.sheet.column(dates[0].key), exact=True))
    name = "the " + asker.things(filters, one=True)
    text = asker.say(*CELL[:2], *[column.ask] * 3, r=name, col=asker.word(column))
    return Draft("lookup", text, lambda: answers.only(asker.sheet, asker.select(filters), column))


def missing_column(asker: Asker) -> Draft:
    """Ask for a column that the schema never has, or that this sheet left out."""
    dropped = [column for column in asker.sheet.schema.columns if column not in asker.sheet.columns]
    dropped = [column for column in dropped if column.type not in ("flag", "id")]
    asker.missed = True
    if dropped and asker.chance(0.55):
        column = asker.pick(dropped)
    else:
        word = asker.say(asker.sheet.schema.lacks)
        column = Column(word, "money" if word.startswith("#") else "text", word.lstrip("#"))
    if column.type in NUMBERS and asker.chance(0.55):
        text = asker.say(
            "What is the [total|average|highest] {col} [for|of|across] [the|] {set}?",
            "[total|average] {col} for {set}|Which {noun} has the [highest|lowest] {col}?",
            col=asker.word(column),
            set=asker.things(some(asker, "|equal")),
        )
        return Draft("refusal", text, str)
    return Draft("refusal", cell_question(asker, column), str)


def superlative(asker: Asker, column: Column, high: bool) -> str:
    if column.type == "date":
        return asker.say("latest|most recent" if high else "earliest")
    return asker.say("highest|highest|largest|biggest" if high else "lowest|lowest|smallest")


def extreme_row(asker: Asker) -> Draft:
    sheet = asker.sheet
    column = asker.pick(sheet.of(*NUMBERS, "date"))
    high = asker.chance(0.6)
    filters = some(asker, "||equal|[equal|date]", column)
    own = column.high if high else column.low
    slots = {"one": asker.things(filters, one=True), "col": asker.word(column)}
    slots["most"] = superlative(asker, column, high)
    target = sheet.label()
    forms = [
        "[Which|What] {one} [has|had] the {most} {col}?",
        "[Find the|Show me the|Name the|] {one} with the {most} {col}",
    ]
    if target.type == "staff" and not filters:
        forms += ["Who has the {most} {col}?|Whose {col} is the {most}?"] * 2
    if own:
        slots["own"] = asker.say(own)
        forms += ["Which [is|was] [the|our] {own} {one}?|Which {one} [is|was] the {own}?"] * 2
        # "What is the largest gift?" could ask for the amount as well as the receipt number.
        if target.type != "id" or column.type == "date":
            forms += ["What [is|was] [the|our] {own} {one}?|{own} {one}"] * 2
    if own and target.type == "staff":
        forms = ["Who is [the|our] {own} {one}?|{own} {one}"] * 2 + forms[:2]
    if own and asker.chance(0.35):
        target = asker.pick([each for each in sheet.of(*GROUPS, "date") if each.ask])
        need(not filters or target.type == "date")
        forms = [target.ask.replace("{r}", "the {own} {one}")]
    text = asker.say(*forms, **slots)
    return Draft(
        "extreme_row", text, lambda: answers.only(sheet, answers.ranked(asker.select(filters), column, high), target)
    )


def rank(asker: Asker) -> Draft:
    sheet = asker.sheet
    column = asker.measure()
    high = asker.chance(0.75)
    count = asker.pick([2, 2, 3, 3, 3, 5])
    rows = answers.ranked(sheet.rows, column, high, count)
    own = column.high if high else column.low
    slots = {"col": asker.word(column), "most": superlative(asker, column, high), "own": asker.say(own or " ")}
    if count == 5 or asker.chance(0.4):
        text = asker.say(
            "[What are the|List the|Show me the|Give me the|] {top} {n} {nouns} by {col}",
            "Which {n} {nouns} have the {most} {col}?",
            own and "[What are|Name|List] [the|our] {n} {own} {nouns}",
            top="top" if high else "bottom",
            n=asker.pick([str(count), {2: "two", 3: "three", 5: "five"}[count]]),
            **slots,
        )
        return Draft("rank", text, lambda: answers.listed(sheet, rows, sheet.label()))
    slots["nth"] = asker.say("second|second|2nd" if count == 2 else "third|third|3rd")
    if asker.chance(0.3):
        text = asker.say("What [is|was] the {nth}[ |-]{most} {col}?|{nth} {most} {col}", **slots)
        return Draft("rank", text, lambda: rows[-1][column.key])
    text = asker.say(
        "Which {noun} has the {nth}[ |-]{most} {col}?|{noun} with the {nth} {most} {col}",
        own and "Which {noun} is the {nth} {own}?",
        **slots,
    )
    return Draft("rank", text, lambda: rows[-1][sheet.label().key])


def listing(asker: Asker) -> Draft:
    label = asker.sheet.label()
    filters = some(asker, "equal|equal|equal equal|numeric|date|equal [numeric|date|negation]|either")
    if asker.chance(0.5):
        forms = ["[Which|Which|What] {set} {said}?"] * 3 + ["[Tell me|Show me|I need to know] which {set} {said}"]
        text = asker.say(*forms, set=asker.things(filters[:-1]), said=asker.predicate(filters[-1]))
    else:
        text = asker.say(
            "[List|List the|List all|Show me the|Show all|Give me the|Pull up the|Name the|Find all] {set}",
            "[Can I get|I need|Give me] a list of [the|] {set}|[What|Which] are the {set}?",
            set=asker.things(filters),
        )
    return Draft("list", text, lambda: answers.listed(asker.sheet, asker.select(filters), label))


def yes_no(asker: Asker) -> Draft:
    column = asker.pick(asker.sheet.of(*GROUPS, *NUMBERS) + asker.sheet.of("flag") * 5)
    name = asker.mention(asker.anchor)
    need(not asker.miss or asker.missed)
    verb = "Was" if asker.sheet.schema.be == "were" else "Is"
    if column.type == "flag":
        wanted = asker.chance(0.75)
        word = asker.say(column.high if wanted else column.low)
        forms = ["{verb} {r} {word}?", "[Check if|Can you check whether] {r} is {word}|{verb} {r} {word}?"]
        text = asker.say(*forms, *[column.ask if wanted else ""] * 3, verb=verb, r=name, word=word)
        return Draft("yes_no", text, lambda: asker.sheet.plain(asker.anchor[column.key] == wanted))
    if column.type in NUMBERS:
        found = threshold(asker, column)
        text = asker.say("{verb} the {col} [for|of] {r} {v}?", verb=verb, col=asker.word(column), r=name, v=found.after)
    else:
        need(asker.anchor[column.key] is not None)
        row = asker.anchor if asker.chance(0.5) else other_row(asker, column)
        found = equal(asker, column, row)
        phrase = about(asker, column, asker.value(column, row))
        need(not phrase.startswith(("with ", "where ", "who ", "that ")))
        text = f"{verb} {name} {phrase}?"
    return Draft("yes_no", text, lambda: asker.sheet.plain(found.test(asker.anchor)))


def two_rows(asker: Asker) -> Draft:
    """Compare two named rows, or take their difference."""
    label = asker.sheet.label()
    column = asker.measure()
    pair = [asker.anchor, other_row(asker, column)]
    gap = number(pair[0], column) - number(pair[1], column)
    slots = {"a": asker.value(label), "b": asker.value(label, pair[1]), "col": asker.word(column)}
    if asker.chance(0.5):
        text = asker.say(
            "What is the difference in {col} between {a} and {b}?|{col} [difference|gap] between {a} and {b}",
            "[By how much|How much] {way} is the {col} [of|for] {a} than [that of|for|] {b}?",
            way="higher" if gap > 0 else "lower",
            **slots,
        )
        return Draft("difference", text, lambda: abs(gap))
    high = asker.chance(0.7)
    text = asker.say(
        "{which} has the {more} {col}[,|:] {a} or {b}?|Does {a} or {b} have the {more} {col}?",
        "[Of|Between|Out of] {a} and {b}, {low} has the {more} {col}?|{a} vs {b}: {low} has the {more} {col}?",
        which="Who" if label.type == "staff" else "Which",
        low="who" if label.type == "staff" else "which",
        more=asker.say("higher|higher|bigger|greater" if high else "lower|smaller"),
        **slots,
    )
    return Draft("comparison", text, lambda: pair[(gap > 0) != high][label.key])


def blanks(asker: Asker) -> Draft:
    column = asker.pick([column for column in asker.sheet.columns if column.blanks])
    rows = [row for row in asker.sheet.rows if row[column.key] is None]
    lack = asker.say(
        "have no {col}|are missing a {col}|don't have a {col}|have the {col} left blank", col=asker.word(column)
    )
    if asker.sheet.of(*LABELS, "id") and asker.chance(0.3):
        text = asker.say("Which {nouns} {lack}?", lack=lack)
        return Draft("list", text, lambda: answers.listed(asker.sheet, rows, asker.sheet.label()))
    text = asker.say("How many {nouns} {lack}?|[Count the|Number of] {nouns} that {lack}", lack=lack)
    return Draft("count", text, lambda: answers.total(rows, None))
