"""Questions whose answer is computed over many rows."""

from training_sheets import answers
from training_sheets.answers import need
from training_sheets.asker import Asker, Draft, kind_of
from training_sheets.filters import equal, other_row, some
from training_sheets.model import GROUPS, NUMBERS, number
from training_sheets.row_questions import superlative
from training_sheets.wording import plural


def count(asker: Asker) -> Draft:
    filters = some(asker, "|equal|equal|equal equal|date|numeric|numeric|negation|either|equal [date|numeric|negation]")
    if not filters:
        text = asker.say(
            "How many {nouns} [are there|do we have|are listed|are on record] [in total|altogether||]?",
            "[total number of|number of|Count the|Count all] {nouns}",
            "How many {nouns} are [on|in] the [sheet|list|file]?",
        )
    elif asker.chance(0.5):
        text = asker.say(
            "How many [||of the|of our] {set} {said}?",
            set=asker.things(filters[:-1]),
            said=asker.predicate(filters[-1]),
        )
    else:
        text = asker.say(
            "How many {set} [{be} there|do we have|]?|How many {set}?",
            "[Count the|Count|number of|no. of|Give me the number of|Tell me the number of|total number of] {set}",
            "What is the [number|count|total number] of {set}?|Can you count the {set}?",
            set=asker.things(filters),
        )
    return Draft(kind_of("count", filters), text, lambda: answers.total(asker.select(filters), None))


def distinct(asker: Asker) -> Draft:
    column = asker.pick(asker.sheet.of(*GROUPS))
    filters = some(asker, "||[equal|date]", column)
    text = asker.say(
        "How many [different|distinct|unique|separate] {cols} [are there|appear] [in|among|across] the {set}?",
        "[number of|Count the] [different|distinct|unique] {cols} [in|for|across] [the|] {set}",
        "" if filters else "How many [different|different|] {cols} [are there|do we have|are listed]?",
        cols=plural(asker.word(column)),
        set=asker.things(filters),
    )
    return Draft("count", text, lambda: answers.distinct(asker.select(filters), column))


def total(asker: Asker) -> Draft:
    column = asker.measure(additive=True)
    filters = some(asker, "|equal|equal|equal equal|date|equal date|negation|both|either|numeric")
    main = column.key == "amount"
    text = asker.say(
        "What [is|was] the [total|total|combined|overall] {col} [of|for|across] [the|all|] {set}?",
        "[total|Total|Sum of|Add up the|Sum the|Give me the total|Work out the total|I need the total] {col} for {set}",
        "What do [the|all the] {set} [come to|add up to|total]?|How much {be} the {set} [in total|altogether]?" * main,
        "[Add up|Total up|total of|sum of] [the|all] {set}|{set}, total" * main,
        "" if filters else "What is the [total|overall] {col}?|[total|grand total] {col}",
        col=asker.word(column),
        set=asker.things(filters),
    )
    return Draft(kind_of("sum", filters), text, lambda: answers.total(asker.select(filters), column))


def average(asker: Asker) -> Draft:
    column = asker.measure()
    filters = some(asker, "|equal|equal|equal|[date|negation|equal equal]")
    text = asker.say(
        "What [is|was] the [average|average|mean] {col} [of|for|across] [the|] {set}?",
        "[average|avg|mean|Work out the average|Give me the average|Calculate the mean] {col} [for|of] {set}",
        "On average, what is the {col} [of|for] {set}?",
        "" if filters else "What is the average {col} [per {noun}|]?|average {col} [per {noun}|]",
        col=asker.word(column),
        set=asker.things(filters),
    )
    return Draft("average", text, lambda: answers.rounded(answers.mean(asker.select(filters), column)))


def extreme_value(asker: Asker) -> Draft:
    column = asker.pick(asker.sheet.of(*NUMBERS, "date"))
    high = asker.chance(0.6)
    filters = some(asker, "||equal|equal|date", column)
    most = superlative(asker, column, high)
    if column.type != "date" and asker.chance(0.3):
        most = asker.say("maximum|max" if high else "minimum|min")
    text = asker.say(
        "What [is|was] the {most} {col} [among|for|across] [the|] {set}?",
        "[Find the|Give me the|] {most} {col} for {set}",
        "" if filters else "What is the {most} {col} [we have|on record|listed||]?|{most} {col}",
        most=most,
        col=asker.word(column),
        set=asker.things(filters),
    )

    def solve() -> str:
        rows = sorted(asker.select(filters), key=lambda row: number(row, column), reverse=high)
        need(len(rows) > 1)
        return asker.sheet.plain(rows[0][column.key])

    return Draft("extreme_value", text, solve)


def group_extreme(asker: Asker) -> Draft:
    group = asker.pick(asker.sheet.of(*GROUPS))
    way = asker.say("count|count|sum|sum|average")
    measure = None if way == "count" else asker.measure(additive=way == "sum")
    high = asker.chance(0.7)
    filters = some(asker, "|||equal|date", group)
    # A group with no rows left would be the true minimum.
    need(high or not filters)
    slots = {"group": asker.word(group), "set": asker.things(filters)}
    who = "[Who|Which {group}]" if group.type == "person" else "[Which|Which|What] {group}"
    if measure is None:
        slots["most"] = asker.say("most|most|highest number of" if high else "fewest|fewest|least|lowest number of")
        forms = [who + " [has|had] the {most} {set}?"] * 3 + ["[Find the|] {group} with the {most} {set}"]
        if high:
            forms.append("What is the most [common|frequent] {group} [among|for] {set}?")
    else:
        slots["most"] = superlative(asker, measure, high)
        slots["col"] = asker.word(measure)
        scope = " [for|across] {set}" if filters else ""
        how = "[total {col}|combined {col}|{col} in total]" if way == "sum" else "[average {col}|{col} on average]"
        forms = [who + " [has|had] the {most} " + how + scope + "?"] * 3 + ["{group} with the {most} " + how + scope]
    return Draft(
        "group_extreme",
        asker.say(*forms, **slots),
        lambda: answers.best_group(asker.select(filters), group, measure, high, way == "average"),
    )


def two_groups(asker: Asker) -> Draft:
    """Compare two named groups, or take their difference."""
    group = asker.pick(asker.sheet.of(*GROUPS))
    measure = asker.measure(additive=True) if asker.chance(0.65) else None
    pair = [asker.anchor, other_row(asker, group)]
    filters = [equal(asker, group, row) for row in pair]
    gap = answers.total(asker.select(filters[:1]), measure) - answers.total(asker.select(filters[1:]), measure)
    need(gap)
    slots = {"a": asker.value(group), "b": asker.value(group, pair[1])}
    slots["what"] = f"total {asker.word(measure)}" if measure else f"number of {plural(asker.noun)}"
    if asker.chance(0.5):
        text = asker.say(
            "What is the [difference|gap] in {what} between {a} and {b}?|difference in {what}, {a} [vs|versus] {b}",
            "How much {way} is the {what} for {a} than for {b}?"
            if measure
            else "How many {more} {x} {be} there than {y}?",
            way="higher" if gap > 0 else "lower",
            more="more" if gap > 0 else "fewer",
            x=asker.things(filters[:1]),
            y=asker.things(filters[1:]),
            **slots,
        )
        return Draft("difference", text, lambda: abs(gap))
    high = asker.chance(0.75)
    if measure:
        slots["more"] = asker.say("the [higher|larger|bigger]" if high else "the [lower|smaller]") + " " + slots["what"]
    else:
        slots["more"] = ("more " if high else "fewer ") + plural(asker.noun)
    who = "Who" if group.type == "person" else "[Which|Which {group}]"
    forms = [who + " [has|had] {more}[,|:] {a} or {b}?"] * 2 + ["Does {a} or {b} have {more}?"]
    text = asker.say(*forms, group=asker.word(group), **slots)
    return Draft("comparison", text, lambda: pair[(gap > 0) != high][group.key])


def share(asker: Asker) -> Draft:
    measure = asker.measure(additive=True) if asker.chance(0.55) else None
    filters = some(asker, "equal|equal|equal|equal|date|negation")
    if measure:
        text = asker.say(
            "What [percentage|percent|share|%] of [the|] [total|overall] {col} [comes from|is for|is from] {set}?",
            "{set} as a [percentage|%|share] of total {col}|What share of the {col} do {set} [make up|account for]?",
            col=asker.word(measure),
            set=asker.things(filters),
        )
    else:
        text = asker.say(
            "What [percentage|percentage|percent|share|proportion] of [the|all|our|] {nouns} {said}?",
            "[percentage|%] of {nouns} that {said}|What % of {nouns} {said}?",
            said=asker.predicate(filters[0]),
        )
    whole = answers.total(asker.sheet.rows, measure)
    return Draft("share", text, lambda: answers.rounded(100 * answers.total(asker.select(filters), measure) / whole))
