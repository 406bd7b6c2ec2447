"""Conditions on dates, spelled otherwise than the sheet spells them."""

import calendar
from collections.abc import Callable
from datetime import date, timedelta

from training_sheets.answers import need
from training_sheets.asker import Asker, Filter
from training_sheets.model import Column, day
from training_sheets.wording import ordinal

Period = tuple[str, Callable[[date], bool]]


def quarter(when: date) -> int:
    return (when.month + 2) // 3


def spell_day(asker: Asker, when: date, dates: list[date]) -> str:
    forms = ["[{d} {month}|{d} {mon}|{month} {d},|{th} {month}|{mon} {d}] {y}"] * 3 + [when.isoformat()]
    if when.day > 12:
        forms.append(when.strftime("%d/%m/%Y"))
    if {each.year for each in dates} == {when.year}:
        forms += ["{d} {month}|{d} {mon}|{month} {d}|{month} {th}|{th} {month}|the {th} of {month}"] * 5
    month = calendar.month_name[when.month]
    return asker.say(*forms, d=str(when.day), th=ordinal(when.day), month=month, mon=month[:3], y=str(when.year))


def on_day(asker: Asker, when: date, dates: list[date]) -> Period:
    return "on " + spell_day(asker, when, dates), lambda each: each == when


def in_month(asker: Asker, when: date, dates: list[date]) -> Period:
    month = calendar.month_name[when.month]
    years = {each.year for each in dates if each.month == when.month}
    year = "" if years <= {when.year} and asker.chance(0.65) else str(when.year)
    text = asker.say("[in|in|in|during] [{month}|{month}|{month}|{mon}] {y}", month=month, mon=month[:3], y=year)
    return text.strip(), lambda each: (each.year, each.month) == (when.year, when.month)


def in_quarter(asker: Asker, when: date, dates: list[date]) -> Period:
    years = {each.year for each in dates if quarter(each) == quarter(when)}
    forms = ["in Q{q} {y}|in the {nth} quarter of {y}|[in|during] Q{q} of {y}"]
    if years <= {when.year}:
        forms.append("in Q{q}|in the {nth} quarter")
    nth = ["first", "second", "third", "fourth"][quarter(when) - 1]
    text = asker.say(*forms, q=str(quarter(when)), nth=nth, y=str(when.year))
    return text, lambda each: (each.year, quarter(each)) == (when.year, quarter(when))


def in_year(asker: Asker, when: date, dates: list[date]) -> Period:
    return asker.say("[in|in|during] {y}", y=str(when.year)), lambda each: each.year == when.year


def on_weekday(asker: Asker, when: date, dates: list[date]) -> Period:
    text = asker.say("on [a {name}|{name}s]", name=calendar.day_name[when.weekday()])
    return text, lambda each: each.weekday() == when.weekday()


def beyond_day(asker: Asker, when: date, dates: list[date]) -> Period:
    word = asker.say("before|before|after|after|since|prior to|on or after|on or before")
    # People disagree on whether "since" includes the day.
    if word == "since":
        when -= timedelta(days=1)
        need(when not in dates)
    text = f"{word} {spell_day(asker, when, dates)}"
    early = word.endswith(("before", "prior to"))
    return text, lambda each: word.startswith("on or") if each == when else (each < when) == early


def beyond_period(asker: Asker, when: date, dates: list[date]) -> Period:
    word = asker.say("before|after|since")
    years = {each.year for each in dates}
    by_year = len(years) > 3
    month = "" if by_year else calendar.month_name[when.month]
    year = "" if len(years) == 1 else str(when.year)

    def test(each: date) -> bool:
        gap = (each.year - when.year) * 12 + (0 if by_year else each.month - when.month)
        return {"before": gap < 0, "after": gap > 0, "since": gap >= 0}[word]

    return " ".join(f"{word} {month} {year}".split()), test


def between_days(asker: Asker, when: date, dates: list[date]) -> Period:
    reach = max(3, (max(dates) - min(dates)).days // 4)
    first = when - timedelta(days=asker.rng.randint(1, reach))
    last = when + timedelta(days=asker.rng.randint(1, reach))
    forms = ["from {a} to {b}"]
    if first not in dates and last not in dates:
        forms += ["between {a} and {b}"] * 3
    text = asker.say(*forms, a=spell_day(asker, first, dates), b=spell_day(asker, last, dates))
    return text, lambda each: first <= each <= last


def period(asker: Asker, column: Column, exact: bool = False) -> Filter:
    """A filter worded without the column, as in "in March"."""
    dates = [day(row, column) for row in asker.sheet.rows]
    when = day(asker.anchor, column)
    reach = (max(dates) - min(dates)).days
    if exact:
        forms = [on_day]
    elif reach > 800:
        forms = [in_year, in_year, in_year, in_month, beyond_period, beyond_period, beyond_day]
    elif reach < 60:
        forms = [on_day, on_weekday, on_weekday, in_month, beyond_day, between_days]
    else:
        forms = [in_month] * 6 + [in_quarter, in_quarter, in_year, on_day, on_weekday]
        forms += [beyond_day, beyond_day, beyond_period, between_days]
    form = asker.pick(forms)
    if form in (on_day, in_month, in_quarter, in_year) and asker.should_miss():
        gap = timedelta(days=asker.rng.randint(20, 500))
        when = asker.pick([min(dates) - gap, max(dates) + gap])
        text, test = form(asker, when, [*dates, when])
        need(not any(map(test, dates)))
    else:
        text, test = form(asker, when, dates)
    return Filter(lambda row: test(day(row, column)), text, kind="date")
