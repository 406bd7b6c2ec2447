"""Write a held-out benchmark of questions about spreadsheets: `python3 -B scripts/make_office_sheets.py FOLDER`.

FOLDER/docs/ gets ten CSV sheets of an invented wholesaler, and FOLDER/test.jsonl gets 15 questions about each, to be
asked of one library that holds all ten. Answers are computed from the rows; an empty `answers` calls for a refusal.

The questions are model-written and are never tuned on: whoever changes how ragwell answers should read no further.
"""

import csv
import json
import re
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from math import inf
from pathlib import Path
from random import Random

Cell = str | int | float | date
# A pair is an inclusive range of numbers or days.
Condition = Cell | tuple[float, float]
OTHER_DATES = ("{:%Y-%m-%d}", "{0:%B} {0.day} {0.year}", "{0.day} {0:%b %Y}")


class Unfair(Exception):
    """The rows that were drawn leave a question with a tie, or without one short answer."""


def require(fair: bool) -> None:
    if not fair:
        raise Unfair


def number(cell: Cell) -> float:
    return cell.toordinal() if isinstance(cell, date) else float(cell)


def meets(cell: Cell, wanted: Condition) -> bool:
    return wanted[0] <= number(cell) <= wanted[1] if isinstance(wanted, tuple) else cell == wanted


@dataclass
class Sheet:
    """Rows and their questions. `keys` names a row's cells; cells beyond the header are not written."""

    name: str
    header: str
    keys: str
    money: str = "{:.2f}"
    dates: str = "{0.day} {0:%B %Y}"
    title: str = ""
    totals: str = ""
    rows: list[dict[str, Cell]] = field(default_factory=list)
    questions: list[dict[str, object]] = field(default_factory=list)

    def add(self, *cells: Cell) -> None:
        self.rows.append(dict(zip(self.keys.split(), cells, strict=True)))

    def text(self, cell: Cell) -> str:
        return {float: self.money, date: self.dates}.get(type(cell), "{}").format(cell)

    def write(self, folder: Path) -> None:
        header = self.header.split(",")
        keys = self.keys.split()[: len(header)]
        lines = [header, *([self.text(row[key]) for key in keys] for row in self.rows)]
        if self.title:
            lines.insert(0, [self.title, *[""] * (len(keys) - 1)])
        if self.totals:
            lines.append(["Total", *(self.text(self.sum(k)) if k in self.totals.split() else "" for k in keys[1:])])
        with (folder / self.name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(lines)

    def select(self, **where: Condition) -> list[dict[str, Cell]]:
        rows = [row for row in self.rows if all(meets(row[key], wanted) for key, wanted in where.items())]
        require(bool(rows))
        return rows

    def sum(self, key: str, /, **where: Condition) -> float:
        return sum(number(row[key]) for row in self.select(**where))

    def ask(self, question: str, kind: str, *cells: Cell) -> None:
        answers = [f"{c:.2f}".removesuffix(".00") if isinstance(c, int | float) else self.text(c) for c in cells]
        answers += [form.format(c) for c in cells if isinstance(c, date) for form in OTHER_DATES]
        # A reply that only repeats the question must not hold the answer.
        require(not set(answers) & set(re.findall(r"\d+", question)))
        self.questions.append({"question": question, "answers": answers, "source": self.name, "kind": kind})

    def look(self, question: str, give: str, **where: Condition) -> None:
        """Ask for one row's cell. Here and below, `give` names every column that would do as the answer."""
        rows = self.select(**where)
        require(len(rows) == 1)
        self.ask(question, "lookup" if len(where) == 1 else "filter", *(rows[0][key] for key in give.split()))

    def each(self, question: str, give: str, **where: Condition) -> None:
        lists = [[self.text(row[key]) for row in self.select(**where)] for key in give.split()]
        # The scorecard judges an answer of more than 12 words by a looser rule.
        require(all(2 <= len(set(cells)) == len(cells) <= 5 for cells in lists))
        require(all(len(" ".join(cells).replace("-", " ").split()) <= 12 for cells in lists))
        self.ask(question, "list", *(", ".join(cells) for cells in lists))

    def count(self, question: str, **where: Condition) -> None:
        self.ask(question, "date range" if "days" in where else "count", len(self.select(**where)))

    def total(self, question: str, key: str, **where: Condition) -> None:
        require(len(self.select(**where)) > 1)
        self.ask(question, "date range" if "days" in where else "sum", self.sum(key, **where))

    def mean(self, question: str, key: str, **where: Condition) -> None:
        require(len(self.select(**where)) > 1)
        self.ask(question, "average", self.sum(key, **where) / len(self.select(**where)))

    def top(self, question: str, by: str, give: str, place: int = 1, **where: Condition) -> None:
        """Ask for the row in a given place, counting from the largest, or from the smallest if `place` is negative."""
        rows = sorted(self.select(**where), key=lambda row: number(row[by]), reverse=place > 0)
        require(len({row[by] for row in rows[: abs(place) + 1]}) == abs(place) + 1)
        if give == by:
            # The scorecard allows 0.5 %, which must not let a neighbouring row's figure pass.
            wanted = number(rows[abs(place) - 1][by])
            require(sum(abs(number(row[by]) - wanted) <= 0.006 * wanted for row in rows) == 1)
        self.ask(question, "extreme" if abs(place) == 1 else "rank", *(rows[abs(place) - 1][k] for k in give.split()))

    def most(self, question: str, group: str, key: str = "") -> None:
        """Ask for the group with the largest sum of `key`, or with the most rows."""
        sizes = Counter[Cell]()
        for row in self.rows:
            sizes[row[group]] += round(100 * number(row[key])) if key else 1
        first, second = sizes.most_common(2)
        require(first[1] > second[1])
        self.ask(question, "group", first[0])

    def gap(self, question: str, larger: float, smaller: float) -> None:
        require(larger > smaller)
        self.ask(question, "difference", larger - smaller)

    def absent(self, question: str) -> None:
        self.ask(question, "absent")


def day(month: int, of_month: int) -> date:
    return date(2025, month, of_month)


def span(first: date, last: date) -> tuple[float, float]:
    return number(first), number(last)


def months(first: int, last: int = 0) -> tuple[float, float]:
    return span(day(first, 1), day((last or first) + 1, 1) - timedelta(1))


def over(limit: float) -> tuple[float, float]:
    return limit + 0.001, inf


def weekdays(first: date, last: date) -> list[date]:
    return [d for n in range((last - first).days + 1) if (d := first + timedelta(n)).weekday() < 5]


def pounds(rng: Random, low: float, high: float) -> float:
    return round(rng.uniform(low, high), 2)


def pick(rng: Random, options: str) -> str:
    return rng.choice(options.split(", "))


PEOPLE = (
    "Priya Nair, Tom Ashworth, Helen Okafor, Marcus Bell, Sofia Reyes, Gareth Pugh, Nadia Karim, Colin Frith, "
    "Dev Mistry, Kasia Nowak, Liam Doherty, Bev Hartley, Owen Tranter, Yusuf Demir, Carla Simms, Neil Baxter, "
    "Ruth Ellison, Joanne Platt, Femi Adeyemi, Stuart Lowe, Irene Chow, Alec Munro, Tessa Vickers, Hamid Rahimi"
).split(", ")
SUPPLIERS = "Brindle Packaging, Corvane Steel, Daleside Paper, Hexley Chemicals, Marlock Ceramics, Ostrel Glass"
HALF_YEAR = weekdays(day(1, 2), day(6, 30))


def expenses(rng: Random) -> Sheet:
    s = Sheet("Expenses Jan-Jun 2025.csv", "Claim No,Date,Employee,Category,Amount,Status", "no days who cat gbp state")
    s.money = "£{:,.2f}"
    s.totals = "gbp"
    limits = {"Hotel": 260, "Rail": 170, "Meals": 65, "Taxi": 48, "Parking": 24}
    for n, when in enumerate(sorted(rng.choices(HALF_YEAR, k=90))):
        cat = rng.choice(list(limits))
        state = rng.choices(["Approved", "Pending", "Rejected"], [16, 3, 1])[0]
        s.add(f"EX-{301 + n}", when, rng.choice(PEOPLE[:8]), cat, pounds(rng, limits[cat] / 4, limits[cat]), state)
    s.look("How much was expense claim EX-327 for?", "gbp", no="EX-327")
    s.look("Who put in claim EX-364?", "who", no="EX-364")
    s.look("What's the status of expense claim EX-382?", "state", no="EX-382")
    s.total("What do Priya Nair's expense claims add up to?", "gbp", who="Priya Nair")
    s.total("How much has been claimed for hotels altogether?", "gbp", cat="Hotel")
    s.total("Total expenses claimed in March 2025, please.", "gbp", days=months(3))
    s.total("How much has Tom Ashworth claimed in rail fares?", "gbp", who="Tom Ashworth", cat="Rail")
    s.count("How many expense claims are still pending?", state="Pending")
    s.mean("What does the average taxi claim come to?", "gbp", cat="Taxi")
    s.top("Who made the biggest single expense claim?", "gbp", "who")
    s.most("Who has claimed the most in expenses overall?", "who", "gbp")
    s.each("Give me the claim numbers of the expenses that got rejected.", "no", state="Rejected")
    s.look("What's the number of Marcus Bell's pending expense claim?", "no", who="Marcus Bell", state="Pending")
    s.absent("What was the total of the expense claims for Q4 2025?")
    s.absent("How much was Derek Swain's hotel claim?")
    return s


def stock(rng: Random) -> Sheet:
    header = "Part No,Description,Supplier,Bay,Qty in Stock,Reorder Level,Unit Cost,Stock Value"
    s = Sheet("stock list.csv", header, "no item maker bay qty level cost value short")
    s.title = "Tarnbrook Catering Supplies - stock count 30 June 2025"
    ranges = (
        "Foil Tray, Pizza Box, Cake Carton, Soup Tub, Carrier Bag, Burger Clamshell, Salad Pot",
        "Stockpot, Ladle, Whisk, Colander, Frying Pan, Sieve, Grater, Roasting Tin",
        "Napkin Pack, Till Roll, Baking Parchment, Doily Pack, Kitchen Towel, Table Cover",
        "Degreaser, Rinse Aid, Hand Soap, Descaler, Floor Cleaner, Sanitiser Spray",
        "Dinner Plate, Side Plate, Pasta Bowl, Espresso Cup, Ramekin, Teapot, Gravy Boat, Saucer",
        "Tumbler, Carafe, Champagne Flute, Water Jug, Sundae Dish, Storage Jar, Cruet Set",
    )
    for maker, items in zip(SUPPLIERS.split(", "), ranges, strict=True):
        for item in items.split(", "):
            qty = rng.randint(4, 480)
            level = rng.randrange(20, 90, 10)
            cost = pounds(rng, 6, 34) if maker == "Corvane Steel" else pounds(rng, 0.4, 7)
            bay = f"B{rng.randint(1, 6)}"
            s.add(f"TC-{4100 + 5 * len(s.rows)}", item, maker, bay, qty, level, cost, round(qty * cost, 2), level - qty)
    s.look("How many colanders have we got in stock?", "qty", item="Colander")
    s.look("Which bay is the rinse aid kept in?", "bay", item="Rinse Aid")
    s.look("What's the unit cost of TC-4235?", "cost", no="TC-4235")
    s.look("I need the part number for the gravy boat.", "no", item="Gravy Boat")
    s.look("Who supplies our till rolls?", "maker", item="Till Roll")
    s.each("Which stock items have dropped below their reorder level?", "item no", short=over(0))
    s.count("How many different products on the stock list come from Ostrel Glass?", maker="Ostrel Glass")
    s.count("How many stock lines have a unit cost above £10?", cost=over(10))
    s.total("What is all our stock worth?", "value")
    s.total("How many units in total are sitting in bay B3?", "qty", bay="B3")
    s.top("Which stock item has the highest unit cost?", "cost", "item no")
    s.top("Which product do we have the fewest of in stock?", "qty", "item no", -1)
    s.gap("How many more ladles than whisks are in stock?", s.sum("qty", item="Ladle"), s.sum("qty", item="Whisk"))
    s.absent("What's the reorder level for part TC-4780?")
    s.absent("Which bay are the chopping boards in?")
    return s


def rota(rng: Random) -> Sheet:
    s = Sheet("Warehouse rota March.csv", "Date,Day,Name,Area,Shift,Hours", "days weekday who area shift hours")
    s.dates = "{:%d-%b-%Y}"
    for when in weekdays(day(3, 3), day(3, 31)):
        for who, area in zip(rng.sample(PEOPLE[8:15], 4), ("Goods In", "Picking", "Packing", "Dispatch"), strict=True):
            s.add(when, f"{when:%A}", who, area, pick(rng, "Early, Late"), rng.randint(4, 9))
    s.look("Who's on Dispatch on 12 March?", "who", days=day(3, 12), area="Dispatch")
    s.look("Which area is Kasia Nowak working in on 18 March?", "area", days=day(3, 18), who="Kasia Nowak")
    s.look("How many hours is Owen Tranter down for on 6 March?", "hours", days=day(3, 6), who="Owen Tranter")
    s.look("What shift has Bev Hartley got on 25 March?", "shift", days=day(3, 25), who="Bev Hartley")
    s.each("Who is working in the warehouse on Friday 21 March?", "who", days=day(3, 21))
    s.each("Who's on the early shift on 4 March?", "who", days=day(3, 4), shift="Early")
    s.count("How many shifts does Liam Doherty have on the March rota?", who="Liam Doherty")
    s.count("How many late shifts has Carla Simms been given?", who="Carla Simms", shift="Late")
    s.total("What are Dev Mistry's total hours on the rota?", "hours", who="Dev Mistry")
    s.total("How many hours does the rota put into Packing over the month?", "hours", area="Packing")
    s.total("Add up the rota hours from 10 to 14 March inclusive.", "hours", days=span(day(3, 10), day(3, 14)))
    s.mean("On average, how many hours long is a Picking shift?", "hours", area="Picking")
    s.most("Who has the most hours on the warehouse rota in March?", "who", "hours")
    yusuf = s.sum("hours", who="Yusuf Demir")
    s.gap("How many more hours is Yusuf Demir rostered for than Bev Hartley?", yusuf, s.sum("hours", who="Bev Hartley"))
    s.absent("Who is covering Goods In on 15 April?")
    return s


def orders(rng: Random) -> Sheet:
    header = "Order No,Order Date,Customer,Region,Sales Rep,Order Value,Status"
    s = Sheet("customer_orders_2025.csv", header, "no days buyer region rep gbp state", "{:,.2f}", "{:%Y-%m-%d}")
    buyers = "Alder Bistro, Quayside Grill, Fenwick Arms, Juniper Cafe, Mallory School, Pennant Bakery, Saffron Rooms"
    buyers += ", Lockgate Diner, Thistle Lodge, Corner Deli"
    for n, when in enumerate(sorted(rng.choices(HALF_YEAR, k=150))):
        at, buyer = rng.choice(list(enumerate(buyers.split(", "))))
        region = ("North", "South", "Midlands", "Wales")[at % 4]
        state = "Cancelled" if rng.random() < 0.03 else "Open" if n > 125 and rng.random() < 0.6 else "Delivered"
        s.add(f"SO-{7001 + n}", when, buyer, region, rng.choice(PEOPLE[:4]), pounds(rng, 60, 3400), state)
    s.look("Which customer is order SO-7088 for?", "buyer", no="SO-7088")
    s.look("Can you tell me the value of SO-7019?", "gbp", no="SO-7019")
    s.count("How many orders has Juniper Cafe placed with us?", buyer="Juniper Cafe")
    s.count("How many customer orders came in during May 2025?", days=months(5))
    s.count("Number of customer orders worth more than £3,000?", gbp=over(3000))
    s.total("What's the total value of the orders that are still open?", "gbp", state="Open")
    s.total("What are the delivered orders for Wales worth in all?", "gbp", region="Wales", state="Delivered")
    s.total("What was the value of all customer orders placed in Q1 2025, any status?", "gbp", days=months(1, 3))
    s.mean("What's Helen Okafor's average order value, counting every status?", "gbp", rep="Helen Okafor")
    s.top("What's the order number of our largest customer order?", "gbp", "no")
    s.top("Which customer placed the second biggest single order?", "gbp", "buyer", 2)
    s.most("Which sales rep has taken the greatest number of orders, cancelled ones included?", "rep")
    s.each("List the order numbers that were cancelled.", "no", state="Cancelled")
    s.absent("Who was the sales rep on order SO-7214?")
    s.absent("What was the value of the biggest order from Riverside Tearoom?")
    return s


def invoices(rng: Random) -> Sheet:
    header = "Invoice No,Supplier,Invoice Date,Due Date,Net,VAT,Gross,Status"
    s = Sheet("Supplier invoices.csv", header, "no firm days due net vat gross state", "£{:,.2f}")
    for n, when in enumerate(sorted(rng.sample(HALF_YEAR, 64))):
        net = pounds(rng, 120, 4200)
        vat = round(net / 5, 2)
        state = "Disputed" if rng.random() < 0.05 else "Outstanding" if n > 44 and rng.random() < 0.7 else "Paid"
        s.add(f"PI-{5501 + n}", pick(rng, SUPPLIERS), when, when + timedelta(30), net, vat, round(net + vat, 2), state)
    s.look("When is invoice PI-5558 due?", "due", no="PI-5558")
    s.look("How much VAT was on PI-5512?", "vat", no="PI-5512")
    s.look("Which supplier sent invoice PI-5533?", "firm", no="PI-5533")
    s.total("What's the gross total of supplier invoices marked outstanding?", "gross", state="Outstanding")
    s.total("Before VAT, how much has Daleside Paper invoiced us in total?", "net", firm="Daleside Paper")
    s.total("How much VAT is there on supplier invoices dated April to June 2025?", "vat", days=months(4, 6))
    s.count("How many invoices have we had from Hexley Chemicals?", firm="Hexley Chemicals")
    s.count("How many of Corvane Steel's invoices have we paid?", firm="Corvane Steel", state="Paid")
    s.each("Which supplier invoices are in dispute? Just the invoice numbers.", "no", state="Disputed")
    s.mean("What's the average net amount of a Marlock Ceramics invoice?", "net", firm="Marlock Ceramics")
    s.top("What's the gross amount of the largest supplier invoice?", "gross", "gross")
    s.top("Which invoice number marked outstanding is due first?", "due", "no", -1, state="Outstanding")
    s.most("Which supplier has billed us the most money overall?", "firm", "gross")
    first = s.sum("net", no="PI-5520")
    s.gap("How much higher is the net on invoice PI-5520 than on PI-5521?", first, s.sum("net", no="PI-5521"))
    s.absent("When is the Whitlow Plastics invoice due for payment?")
    return s


def staff(rng: Random) -> Sheet:
    header = "Staff ID,Name,Department,Contract,Start Date,Salary,Holiday Days Left,Extension"
    s = Sheet("Staff list (HR copy).csv", header, "no who team terms days pay leave ext", "£{:,.0f}")
    teams = ["Sales"] * 5 + ["Purchasing"] * 3 + ["Warehouse"] * 7 + ["Transport"] * 4 + ["Accounts"] * 5
    starts = weekdays(date(2013, 1, 7), date(2024, 11, 29))
    for n, (who, team) in enumerate(sorted(zip(PEOPLE, teams, strict=True))):
        terms = "Part-time" if team != "Warehouse" and rng.random() < 0.25 else "Full-time"
        pay = rng.randrange(25000, 48000, 50) * (0.6 if terms == "Part-time" else 1.0)
        s.add(f"E{101 + n}", who, team, terms, rng.choice(starts), pay, rng.randint(2, 22), 210 + 3 * n)
    s.look("What's Irene Chow's extension?", "ext", who="Irene Chow")
    s.look("When did Gareth Pugh start working here?", "days", who="Gareth Pugh")
    s.look("Which department is Femi Adeyemi in?", "team", who="Femi Adeyemi")
    s.look("How many days' holiday does Nadia Karim have left?", "leave", who="Nadia Karim")
    s.count("How many of our staff are part-time?", terms="Part-time")
    s.count("How many employees joined on or after 1 January 2021?", days=(number(date(2021, 1, 1)), inf))
    s.each("Who works in Purchasing?", "who no", team="Purchasing")
    s.each("Which employees earn over £43,000?", "who no", pay=over(43000))
    s.total("What's the total salary bill for the Accounts department?", "pay", team="Accounts")
    s.mean("Average salary in Sales?", "pay", team="Sales")
    s.top("Who is our longest-serving employee?", "days", "who no", -1)
    s.top("Who has the third highest salary in the company?", "pay", "who no", 3)
    alec = s.sum("pay", who="Alec Munro")
    s.gap("How much more does Alec Munro earn than Stuart Lowe?", alec, s.sum("pay", who="Stuart Lowe"))
    s.absent("What salary is Monica Hale on?")
    s.absent("What is Ruth Ellison's date of birth?")
    return s


def fuel(rng: Random) -> Sheet:
    s = Sheet("van fuel log.csv", "Date,Van Reg,Driver,Garage,Litres,Cost (£)", "days van who garage litres gbp")
    s.dates = "{:%d %b %Y}"
    for when in sorted(rng.sample(weekdays(day(1, 2), day(4, 30)), 60)):
        litres = pounds(rng, 28, 74)
        van = pick(rng, "KX21 TBV, LD70 WRN, PF22 HJC")
        garage = pick(rng, "Moorside, Ringway, Canal Road, Hilltop")
        s.add(when, van, rng.choice(PEOPLE[15:19]), garage, litres, round(litres * rng.uniform(1.38, 1.52), 2))
    s.look("Who filled up a van on 11 February?", "who", days=day(2, 11))
    s.look("What did the van fill-up on 19 March cost?", "gbp", days=day(3, 19))
    s.look("Which garage did we buy fuel at on 8 April?", "garage", days=day(4, 8))
    s.total("How much have we spent on fuel for KX21 TBV?", "gbp", van="KX21 TBV")
    s.total("How many litres has Neil Baxter put in the vans altogether?", "litres", who="Neil Baxter")
    s.total("What did van fuel cost us in February 2025?", "gbp", days=months(2))
    s.total("How many litres went into LD70 WRN during January?", "litres", van="LD70 WRN", days=months(1))
    s.count("How many times have the vans been filled up at Ringway?", garage="Ringway")
    s.count("How many fill-ups cost over £90?", gbp=over(90))
    s.mean("What's the average cost of filling up a van?", "gbp")
    s.top("What's the most litres anyone has put in a van in a single fill?", "litres", "litres")
    s.top("Which driver had the cheapest single fill-up?", "gbp", "who", -1)
    s.most("Which van has had the most litres of fuel in total?", "van", "litres")
    s.gap("How much more did van fuel cost in March than April?", *(s.sum("gbp", days=months(m)) for m in (3, 4)))
    s.absent("Who drove van YT19 MKA when it was last refuelled?")
    return s


def equipment(rng: Random) -> Sheet:
    header = "Asset Tag,Type,Make,Assigned To,Purchased,Purchase Price,Condition"
    s = Sheet("IT asset register v3.csv", header, "tag sort make who days gbp state", "£{:,.2f}")
    prices = {"Laptop": 1300, "Monitor": 320, "Phone": 600, "Tablet": 520, "Printer": 440}
    for n, when in enumerate(sorted(rng.sample(weekdays(date(2020, 1, 6), day(5, 30)), 45))):
        sort = rng.choices(list(prices), [5, 4, 3, 2, 1])[0]
        price = pounds(rng, prices[sort] / 2, prices[sort])
        state = rng.choices(["Good", "Worn", "Faulty"], [8, 3, 1])[0]
        s.add(f"IT-{601 + n}", sort, pick(rng, "Norvik, Aldane, Quillon"), rng.choice(PEOPLE), when, price, state)
    s.look("Who has asset IT-618?", "who", tag="IT-618")
    s.look("What did we pay for IT-640?", "gbp", tag="IT-640")
    s.look("What's the asset tag on Sofia Reyes's laptop?", "tag", who="Sofia Reyes", sort="Laptop")
    s.look("What make is the monitor that Colin Frith uses?", "make", who="Colin Frith", sort="Monitor")
    s.count("How many laptops do we own?", sort="Laptop")
    s.count("How many Norvik phones are on the asset register?", sort="Phone", make="Norvik")
    s.each("What are the asset tags of the IT kit that's marked faulty?", "tag", state="Faulty")
    s.each("Who has been issued with a tablet?", "who", sort="Tablet")
    s.total("What did all the monitors cost us between them?", "gbp", sort="Monitor")
    s.total("How much did we spend buying IT assets in 2023?", "gbp", days=span(date(2023, 1, 1), date(2023, 12, 31)))
    s.mean("How much have we paid for a laptop on average?", "gbp", sort="Laptop")
    s.top("Who has got the oldest laptop?", "days", "who", -1, sort="Laptop")
    s.top("What's the tag of the second most expensive item on the IT asset register?", "gbp", "tag", 2)
    s.most("Which make of IT equipment do we have the most of?", "make")
    s.absent("What condition is asset IT-689 in?")
    return s


def complaints(rng: Random) -> Sheet:
    header = "Ref,Received,Reason,Channel,Handled By,Days to Resolve,Refund"
    s = Sheet("Complaints log 2025.csv", header, "no days why via who took gbp", dates="{:%Y-%m-%d}")
    for n, when in enumerate(sorted(rng.choices(HALF_YEAR, k=52))):
        why = pick(rng, "Late delivery, Damaged goods, Wrong item, Billing error, Short delivery")
        via = pick(rng, "Email, Phone, Website")
        s.add(f"CP-{801 + n}", when, why, via, rng.choice(PEOPLE[20:]), rng.randint(1, 24), pounds(rng, 5, 190))
    s.look("What was the reason for complaint CP-823?", "why", no="CP-823")
    s.look("Who dealt with complaint CP-847?", "who", no="CP-847")
    s.look("How many days did CP-809 take to resolve?", "took", no="CP-809")
    s.count("How many complaints were about damaged goods?", why="Damaged goods")
    s.count("How many emailed complaints did Tessa Vickers handle?", via="Email", who="Tessa Vickers")
    s.count("How many complaints did we get from 1 February to 31 March 2025?", days=months(2, 3))
    s.total("How much have we refunded on complaints in total?", "gbp")
    s.total("What have late delivery complaints cost us in refunds?", "gbp", why="Late delivery")
    s.mean("How many days does Hamid Rahimi take to resolve a complaint, on average?", "took", who="Hamid Rahimi")
    s.top("Which complaint took longest to sort out? I need the ref.", "took", "no")
    s.top("How much was the second largest refund we gave on a complaint?", "gbp", "gbp", 2)
    s.most("What's the most common reason for complaints?", "why")
    s.each("Can I have the refs of the complaints where we refunded more than £175?", "no", gbp=over(175))
    s.absent("How big was the refund on complaint CP-871?")
    s.absent("What was the average time to resolve complaints received in September 2025?")
    return s


def overheads(rng: Random) -> Sheet:
    header = "Code,Overhead,Budget Holder,Annual Budget,Q1 Actual,Q2 Actual,Spent to Date"
    s = Sheet("Overheads budget FINAL.csv", header, "no item who plan q1 q2 spent", "{:,.0f}")
    s.totals = "plan q1 q2 spent"
    s.title = "Tarnbrook Catering Supplies - overheads against budget 2025 (£)"
    items = "Rent, Business Rates, Electricity, Gas, Water, Insurance, Broadband, Postage, Stationery, Advertising, "
    items += "Trade Shows, Legal Fees, Audit Fees, Bank Charges, Security, Waste Collection, Recruitment, Training, "
    items += "Uniforms, Building Repairs, Subscriptions, Pest Control"
    for n, item in enumerate(items.split(", ")):
        plan = float(rng.randrange(24000, 60000, 500) if n < 2 else rng.randrange(1200, 14000, 100))
        actuals = [float(round(plan * rng.uniform(0.17, 0.33))) for _ in range(2)]
        s.add(f"OH-{10 * n + 110}", item, rng.choice(PEOPLE[19:]), plan, *actuals, sum(actuals))
    s.look("What's the annual budget for advertising?", "plan", item="Advertising")
    s.look("What did we spend on electricity in Q2?", "q2", item="Electricity")
    s.look("Who is the budget holder for recruitment?", "who", item="Recruitment")
    s.look("Which overhead is code OH-250?", "item", no="OH-250")
    s.total("What did overheads come to in total in Q1?", "q1")
    s.total("Adding up all Stuart Lowe's overhead lines, what's his annual budget?", "plan", who="Stuart Lowe")
    s.count("How many overheads have an annual budget of more than £10,000?", plan=over(10000))
    s.each("Which overhead budgets does Irene Chow look after?", "item no", who="Irene Chow")
    s.top("Which overhead has the smallest annual budget?", "plan", "item no", -1)
    s.top("What was our third biggest overhead by Q2 spend?", "q2", "item no", 3)
    s.most("Which budget holder has spent the most on overheads to date, across all their lines?", "who", "spent")
    s.gap("How much of the annual training budget is left?", *(s.sum(k, item="Training") for k in ("plan", "spent")))
    s.gap("By how much did postage spend go up from Q1 to Q2?", *(s.sum(k, item="Postage") for k in ("q2", "q1")))
    s.mean("What's the average annual budget per overhead line?", "plan")
    s.absent("How much did we spend on gas in Q3?")
    return s


def draw(make: Callable[[Random], Sheet]) -> Sheet:
    """Take the first seed whose rows give every question of the sheet one answer."""
    for seed in range(5000):
        with suppress(Unfair):
            return make(Random(f"{make.__name__} {seed}"))
    sys.exit(f"no seed gives a fair sheet of {make.__name__}")


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    docs = Path(sys.argv[1]) / "docs"
    docs.mkdir(parents=True, exist_ok=True)
    rows: list[dict[str, object]] = []
    for make in (expenses, stock, rota, orders, invoices, staff, fuel, equipment, complaints, overheads):
        sheet = draw(make)
        sheet.write(docs)
        rows += [{"id": f"{make.__name__}-{n:02}", **row} for n, row in enumerate(sheet.questions, 1)]
    # Shuffled, so that a run of the first few questions reaches most sheets.
    Random(0).shuffle(rows)
    (docs.parent / "test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    main()
