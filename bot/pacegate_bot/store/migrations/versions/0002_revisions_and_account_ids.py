"""Adds what each head changed and who pushed it, and the account id of each command's author."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("heads", sa.Column("revision", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("entries", sa.Column("author_id", sa.BigInteger(), nullable=True))
