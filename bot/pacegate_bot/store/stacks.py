"""Stores the stacks of a job's diagnoses apart from its result, as files that expire with its artifacts.

Stacks are most of a result's size. Only the flame graph needs them, while every reconcile loads every result.
"""

import zlib
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import Connection, insert

from pacegate_bot.store import files
from pacegate_bot.store.database import Database
from pacegate_bot.store.tables import file_pieces
from pacegate_runner.protocol import JobResult
from pacegate_runner.protocol.diagnosis import Stack

_JSON = TypeAdapter(tuple[Stack, ...])


def left_out_of(result: JobResult) -> JobResult:
    bare = tuple(each.model_copy(update={"stacks": ()}) for each in result.diagnoses)
    return result.model_copy(update={"diagnoses": bare})


def keep(connection: Connection, job_id: int, result: JobResult, until: datetime) -> None:
    for number, diagnosis in enumerate(result.diagnoses, 1):
        if diagnosis.stacks:
            content = zlib.compress(_JSON.dump_json(diagnosis.stacks), 1)
            file = {"job_id": job_id, "name": f"{files.STACKS}{number}", "start": 0, "expires_at": until}
            connection.execute(insert(file_pieces).values(**file, content=content))


def load(database: Database, job_id: int, number: int) -> tuple[Stack, ...]:
    """Returns the stacks of the job's diagnosis, counting from 1, or none if it had none or they have expired."""
    content = files.piece_at(database, job_id, f"{files.STACKS}{number}", 0)
    return _JSON.validate_json(zlib.decompress(content)) if content else ()
