from amicus.sqlite.connection import Connection
from amicus.userfile.rows import read_rows
from amicus.userfile.sources import SOURCES


def rows_of(path):
    """The rows of every source, as a run reads them."""
    with Connection.to_read(str(path)) as connection, connection.read() as con:
        tables = connection.require_user_file()
        con.text_factory = bytes
        return read_rows(connection, con, SOURCES, tables)
