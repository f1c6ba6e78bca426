"""Synthetic students for Swagger UI, with the columns of examples/students-synthetic.csv."""

from typing import Any


def example_rows() -> list[Any]:
    rows = []
    for number in range(1, 21):
        homework, midterm, absences = 55 + number * 7 % 41, 45 + number * 13 % 47, number * 5 % 9
        rows.append(
            {
                "student_id": f"{number:04d}",
                "track": ("science", "arts", "vocational")[number % 3],
                "tutoring": "no" if number % 4 else "yes",
                "absences": absences,
                "homework": homework,
                "midterm": midterm,
                "final": round(0.3 * homework + 0.7 * midterm) - absences + number * 3 % 7,
            }
        )
    return rows
