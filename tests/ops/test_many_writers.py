from sqlalchemy import func, select

from pipserver.db.migrating import open_database
from pipserver.db.tables.ledger import entries, latest_fit
from pipserver.fitting.latest import is_stale
from pipserver.fitting.refitting import JOB
from pipserver.ledger.events import Event
from tests.support.crowd import Crowd
from tests.support.servers import until


def test_two_servers_with_32_writers_behave_as_one(start_server, empty_url):
    servers = [start_server(empty_url), start_server(empty_url)]  # both find the database empty
    ports = [server.ready().port for server in servers]
    db = open_database(empty_url)

    def read(query):
        with db.read() as conn:
            return conn.scalar(query)

    def fitted():
        with db.read() as conn:
            return not is_stale(conn, None)

    try:
        crowd = Crowd(db, 32, data=10)
        for server in servers:
            server.pids("refitter")
        with crowd.saving(*ports):
            with db.exclusive(JOB):  # as if a third server were fitting
                last_fit = read(select(latest_fit.c.time))
                crowd.saves(400)
                assert read(select(latest_fit.c.time)) == last_fit
            until(lambda: read(select(latest_fit.c.time)) != last_fit, "a fit")
        until(fitted, "the last fit")

        assert crowd.refusals == []
        assert crowd.losses() == ([], [])
        saves = entries.c.event.in_([Event.ESTIMATE.value, Event.REPEAT.value])
        assert read(select(func.count()).where(saves)) == len(crowd.acknowledged)
        assert crowd.case.findings() == []
        for server in servers:
            assert server.logged("estimates 201")
            assert not server.logged('"level":"error"')
    finally:
        db.close()
