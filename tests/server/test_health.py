"""`/health` is ready only while calls can be recorded."""

from tests.support.configs import office
from tests.support.deployment import eventually

FULL_DISK = """
    CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
    CREATE TRIGGER no_space BEFORE INSERT ON audit_records FOR EACH ROW EXECUTE FUNCTION no_space()
"""


def test_a_full_disk_or_a_read_only_database_is_not_ready_until_it_takes_writes_again(deployment, witness):
    agent = deployment.serve(office(witness)).agent
    conversation = agent.open()
    deployment.sql(FULL_DISK)
    assert agent.post(f"/v1/conversations/{conversation}/calls", json={"tool": "lookup"}).status_code == 503
    for reply in (agent.get("/health"), agent.get("/health")):
        assert (reply.status_code, "DiskFull" in reply.text) == (503, True)
    assert agent.get("/health/live").status_code == 200
    deployment.sql("DROP TRIGGER no_space ON audit_records")
    assert (agent.get("/health").json(), deployment.records("probe")) == ({"status": "ok"}, [])

    deployment.as_superuser(f"ALTER DATABASE {deployment.name} SET default_transaction_read_only = on")
    deployment.as_superuser(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{deployment.name}'"
    )
    eventually(lambda: "read-only" in agent.get("/health").text)
