"""Invented gradebooks, as OneRoster 1.2 tables that a test can change and then zip."""

import csv
import io
import random
import zipfile
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

SAMPLES = Path(__file__).parents[2] / "fixtures" / "oneroster"
TODAY = datetime.now(UTC).date()
TERM_DAYS = 110
# title, category, day due, points
ITEMS = (
    ("Homework", "work", 10, 10),
    ("Quiz", "work", 30, 20),
    ("Midterm", "exams", 60, 100),
    ("Final exam", "exams", 100, 100),
)


def sample(version):
    return SAMPLES / f"invented-{version}-gradebook.zip"


def day(start, days):
    return (start + timedelta(days=days)).isoformat()


class School(dict):
    """Each table's rows, by the table's name."""

    def add(self, table, id, **fields):
        self.setdefault(table, []).append({"sourcedId": id, "status": "", **fields})
        return self[table][-1]

    def find(self, table, id):
        return next(row for row in self[table] if row["sourcedId"] == id)

    def remove(self, table, is_gone):
        self[table] = [row for row in self[table] if not is_gone(row)]

    def add_class(self, id, start, course="English", students=12, reached=TERM_DAYS, seed=0):
        """Students `ID-0`..., items `ID/TITLE`, results `STUDENT/TITLE` up to day `reached`."""
        rng = random.Random(f"{seed}{id}")
        self.add(
            "academicSessions",
            f"term-{id}",
            title=f"Autumn {start.year}",
            startDate=day(start, 0),
            endDate=day(start, TERM_DAYS),
            parentSourcedId="",
            schoolYear=str(start.year + 1),
        )
        self.add("courses", f"course-{id}", title=course, courseCode="")
        self.add(
            "classes",
            id,
            title=f"{course} {start.year}",
            courseSourcedId=f"course-{id}",
            schoolSourcedId="school",
            termSourcedIds=f"term-{id}",
        )
        for title, category, due, points in ITEMS:
            self.add_item(id, title, day(start, due), category, points)
        for number in range(students):
            student, ability = f"{id}-{number}", rng.uniform(0.4, 0.9)
            self.add(
                "users", student, givenName="Zyxwv", email="zyxwv@example.org", password="pw0rd"
            )
            self.add(
                "demographics", student, sex=("female", "male")[number % 2], birthDate="2011-02-03"
            )
            self.add(
                "enrollments",
                f"e-{student}",
                classSourcedId=id,
                userSourcedId=student,
                role="student",
            )
            for title, _, due, points in ITEMS:
                score = round(points * (ability + rng.uniform(-0.05, 0.05)), 1)
                if due <= reached:
                    self.add_result(student, f"{id}/{title}", score, day(start, due))
        return self

    def add_item(self, class_id, title, due, category="work", points=100, id=None):
        return self.add(
            "lineItems",
            id or f"{class_id}/{title}",
            title=title,
            dueDate=due,
            classSourcedId=class_id,
            categorySourcedId=category,
            academicSessionSourcedId=f"term-{class_id}",
            resultValueMin=0,
            resultValueMax=points,
        )

    def add_result(self, student, item, score, scored, status="fully graded", id=None, **fields):
        return self.add(
            "results",
            id or f"{student}/{item.partition('/')[2]}",
            lineItemSourcedId=item,
            studentSourcedId=student,
            scoreStatus=status,
            score=score,
            scoreDate=scored,
            **fields,
        )

    def files(self):
        modes = [(f"file.{table}", "bulk") for table in self]
        manifest = [
            {"propertyName": k, "value": v} for k, v in [("oneroster.version", "1.2"), *modes]
        ]
        return {f"{name}.csv": _csv(rows) for name, rows in {"manifest": manifest, **self}.items()}

    def bundle(self):
        return zipped(self.files())


START = {
    "old": date(2021, 9, 1),
    "last": date(2022, 9, 5),
    "now": TODAY - timedelta(days=70),
}


def three_cohorts(students=12, reached=70, seed=0):
    """The classes `old` and `last` have finished, and today is day 70 for `now`."""
    school = School()
    school.add("categories", "work", title="Coursework", weight=40)
    school.add("categories", "exams", title="Exams", weight=60)
    for id, start in START.items():
        days = reached if id == "now" else TERM_DAYS
        school.add_class(id, start, students=students, reached=days, seed=seed)
    return school


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(key for row in rows for key in row))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
