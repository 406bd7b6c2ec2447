"""Questions about sheets that have a column for each month."""

import calendar

from training_sheets import answers
from training_sheets.answers import need
from training_sheets.asker import Asker, Draft
from training_sheets.filters import other_row, threshold
from training_sheets.model import number


def wide(asker: Asker) -> Draft:
    sheet = asker.sheet
    row = asker.anchor
    label = sheet.label()
    months = [sheet.column(name) for name in sheet.months]
    month, second = asker.rng.sample(months, 2)
    other = other_row(asker, month)
    quarter = asker.rng.randrange(len(months) // 3)
    cells = {each.key: number(row, each) for each in months}
    sums = {
        str(each[label.key]): sum((number(each, m) for m in months[1:]), number(each, months[0])) for each in sheet.rows
    }
    change = cells[month.key] - cells[second.key]
    limit = threshold(asker, month)
    name = month.key
    if asker.miss and len(months) < 12 and asker.chance(0.4):
        name = asker.pick(list(calendar.month_name)[len(months) + 1 :])
        asker.missed = True
    absent = "{m}" if asker.missed else "{r}"
    mention = asker.value(label)

    def head(high: bool) -> str:
        return sheet.heads[answers.winner(cells, high)]

    def leader(high: bool) -> object:
        return answers.ranked(sheet.rows, month, high)[0][label.key]

    if sheet.schema.wide == "count":
        sold = "How many [units of|] {r} [did we sell|were sold]|{r} [units|sales]"
        everything = "How many units [did we sell|were sold]|total units [sold|]"
    else:
        sold = (
            "[How much|What] did {r} [sell|bring in|make]|What were [{r}'s sales|the sales for {r}]|{r} [sales|revenue]"
        )
        everything = "What were [total|our total|overall] sales|How much did we sell|total [sales|revenue]"
    who = "[Who|Which {noun}]" if label.type == "staff" else "[Which|What] {noun}"
    drafts = [
        Draft("lookup", f"[{sold}] in {{m}}?", lambda: cells[month.key]),
        Draft("lookup", f"[{sold}] in {{m}}?", lambda: cells[month.key]),
        Draft("lookup", "[What is the|] {m} [figure|sales figure] for {r}", lambda: cells[month.key]),
        Draft("sum", f"[{everything}] in {{m}}?", lambda: answers.total(sheet.rows, month)),
        Draft("sum", f"[{sold}] [in total|altogether|across all months]?", lambda: sum(cells.values())),
        Draft("sum", f"[{sold}] in Q{{q}}?", lambda: sum(list(cells.values())[quarter * 3 : quarter * 3 + 3])),
        Draft(
            "either", f"[{sold}] in {{m}} and {{n}} [combined|together]?", lambda: cells[month.key] + cells[second.key]
        ),
        Draft(
            "average",
            "[What were the|] average sales per {noun} in {m}",
            lambda: answers.rounded(answers.mean(sheet.rows, month)),
        ),
        Draft("extreme_row", who + " [sold the most|had the highest sales|did best] in {m}?", lambda: leader(True)),
        Draft("extreme_row", who + " [sold the least|had the lowest sales|did worst] in {m}?", lambda: leader(False)),
        Draft("extreme_row", "[Which|What] was the [best|strongest] month for {r}?", lambda: head(True)),
        Draft("extreme_row", "[Which|What] was the [worst|weakest] month for {r}?", lambda: head(False)),
        Draft("group_extreme", who + " sold the most [overall|in total]?", lambda: answers.winner(sums, True)),
        Draft("difference", "[What is the|] difference between {m} and {n} [sales|] for {r}", lambda: abs(change)),
        Draft("difference", "How much {way} did {r} sell in {m} than in {n}?", lambda: abs(change)),
        Draft(
            "comparison",
            who + " [sold more|did better] in {m}, {r} or {other}?",
            lambda: answers.ranked([row, other], month, True)[0][label.key],
        ),
        Draft(
            "numeric",
            "How many {nouns} [sold|had sales of] {limit} in {m}?",
            lambda: answers.total(asker.select([limit]), None),
        ),
        Draft("list", who + " sold {limit} in {m}?", lambda: answers.listed(sheet, asker.select([limit]), label)),
        Draft("yes_no", "Did {r} sell more in {m} than in {n}?", lambda: sheet.plain(change > 0)),
    ]
    draft = asker.pick(drafts)
    need(change and (not asker.missed or absent in draft.question))
    draft.question = asker.say(
        draft.question,
        r=mention,
        other=asker.spell(label, str(other[label.key])),
        m=asker.pick([name, name, name[:3]]),
        n=second.key,
        q=str(quarter + 1),
        way="more" if change > 0 else "less",
        limit=limit.after,
    )
    return draft
