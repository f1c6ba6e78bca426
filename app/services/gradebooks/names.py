"""The names by which Scorecast knows its own columns in a dataset and its own records in a SIS."""

import json
import uuid

STUDENT = "student_id"
CLASS = "class_id"
COURSE = "course"
SCHOOL_YEAR = "school_year"
TERM = "term"
AS_OF = "as_of"
STANDING = "standing"
TARGET_MIN = "target_min"
TARGET_MAX = "target_max"
LATE_WORK = "late_work"
MISSING_WORK = "missing_work"
SEX = "sex"
RACE = "race"
HISPANIC = "hispanic_or_latino"

# The standing of an active enrolment that has no final yet.
TO_PREDICT = "to_predict"

OWN_CATEGORY_TITLE = "Scorecast predictions"
# Some systems take only UUIDs as ids. A fixed first group tells ours from everyone else's.
OWN_ID_PREFIX = "5c0eca57-"


def own_id(*parts: str) -> str:
    """The same parts always give the same id, so writing again replaces and never adds."""
    return OWN_ID_PREFIX + str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(parts))).partition("-")[2]
