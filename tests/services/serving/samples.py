from tests.deployment import STUDENT

MARKS = ["absences", "homework", "midterm"]
# Two usual rows, one unlike any in training, and one with a gap.
ROWS = [
    STUDENT,
    STUDENT | {"track": "science", "midterm": 43.5},
    STUDENT | {"track": "新的", "midterm": 1000},
    STUDENT | {"absences": None},
]
