"""Mail, through a real SMTP server."""

import datetime
import ipaddress
import re
import ssl
import threading

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy import select, update

from pipserver.accounts.actors import OPERATOR
from pipserver.accounts.passwords import store_password
from pipserver.accounts.users import set_active
from pipserver.config import Settings
from pipserver.db.copying import all_tables
from pipserver.db.stamps import now
from pipserver.db.tables.notifications import notices
from pipserver.errors import Invalid
from pipserver.notifications import outbox
from pipserver.notifications.mailboxes import Frequency, set_mailbox
from pipserver.notifications.notices import Notice, Topic, notify
from pipserver.notifications.sending import KEPT_DAYS, forget_old, send_due_mail
from pipserver.scenarios.members import set_member
from tests.support.clients import PASSWORD
from tests.support.notices import let_time_pass, told


@pytest.fixture
def server(start_mail_server):
    return start_mail_server()


@pytest.fixture
def settings(settings, server):
    return settings.but(**server.settings)


@pytest.fixture
def case(case):
    """Ann has an address, and two notices."""
    give_address(case.db, "ann@example.org")
    return case


def give_address(db, address, frequency=None):
    with db.write() as tx:
        set_mailbox(tx, OPERATOR, "ann", address, frequency)


def deliveries(db):
    with db.read() as conn:
        return outbox.list_deliveries(conn, OPERATOR, limit=100)[0]


def mention(case, path="/a", **others):
    with case.db.write() as tx:
        notify(tx, Notice(Topic.MENTION, case.id, "Żaneta mentioned you.", path, **others), ["ann"])


def age_notices(db, **by):
    with db.write() as tx:
        tx.execute(update(notices).values(time=now(**by)))


def link_in(letter):
    return re.search(r"/welcome/\S+", letter.get_content())[0]


def test_news_comes_in_one_mail_once_and_names_nothing_by_default(case, settings, server):
    for _ in range(2):
        send_due_mail(case.db, settings)
        let_time_pass(case.db)
    [letter] = server.letters
    assert letter["To"] == "ann@example.org"
    assert "There is new work.\r\nhttp://localhost/work" in letter.get_content()
    assert not re.search("Border|sam", f"{letter['Subject']} {letter.get_content()}")


def test_case_content_is_sent_if_allowed_but_never_in_the_subject(case, settings, server):
    mention(case)
    send_due_mail(case.db, settings.but(send_case_content=True))
    [letter] = server.letters
    assert "“Border”" in letter.get_content() and "Żaneta" in letter.get_content()
    assert letter["Subject"] == "[pipserver] There are 3 new items in your inbox"


def test_what_follows_hard_on_a_mail_shares_the_next(case, settings, server):
    for path in ("/a", "/b", "/c"):
        send_due_mail(case.db, settings)
        mention(case, path)
    assert len(server.letters) == 1
    let_time_pass(case.db)
    send_due_mail(case.db, settings)
    assert re.findall(r"localhost/(\w)\b", server.letters[1].get_content()) == ["a", "b", "c"]


def test_a_digest_waits_for_its_hour(case, settings, server):
    settings = settings.but(digest_hour=(datetime.datetime.now(datetime.UTC).hour + 12) % 24)
    give_address(case.db, None, Frequency.DAILY)
    age_notices(case.db, hours=-10)
    send_due_mail(case.db, settings)
    assert server.letters == []
    age_notices(case.db, hours=-14)
    send_due_mail(case.db, settings)
    assert len(server.letters) == 1


@pytest.mark.parametrize("why", ["never", "read", "removed", "deactivated", "no mail server then"])
def test_no_mail_is_sent_that_is_not_wanted(case, settings, server, api, why):
    if why == "never":
        assert api("ann").patch("/api/v1/me/mail", json={"frequency": "never"}).json["frequency"] == "never"
    elif why == "read":
        api("ann").post("/api/v1/inbox/read", json={"up_to": 1000})
    elif why == "removed":
        case.do(set_member, "ann", None)
    elif why == "deactivated":
        with case.db.write() as tx:
            set_active(tx, OPERATOR, "ann", False)
    else:
        send_due_mail(case.db, settings.but(smtp_host=""))
    send_due_mail(case.db, settings)
    assert server.letters == deliveries(case.db) == []


@pytest.mark.parametrize("trouble", ["refuses", "fails", "defers", "hangs"])
def test_mail_is_tried_again_until_the_server_takes_it(case, settings, server, closed_port, monkeypatch, trouble):
    server.hangs = trouble == "hangs"
    server.to_letter = "451 Disk full" if trouble == "fails" else "250 OK"
    server.to_address = "450 Come back later" if trouble == "defers" else "250 OK"
    with monkeypatch.context() as impatient:
        impatient.setattr(outbox, "PATIENCE", 0.2 if server.hangs else 10)
        for _ in range(2):  # the second comes too soon to be a try
            send_due_mail(case.db, settings.but(smtp_port=closed_port) if trouble == "refuses" else settings)
    [waiting] = deliveries(case.db)
    assert (waiting.state, waiting.tries) == ("waiting", 1)
    assert {"refuses": "refused", "fails": "Disk full", "defers": "450", "hangs": "timed out"}[trouble] in waiting.fault

    server.hangs, server.to_letter, server.to_address = False, "250 OK", "250 OK"
    let_time_pass(case.db)
    send_due_mail(case.db, settings)
    assert (len(server.letters), deliveries(case.db)[0].state) == (1, "sent")


def test_saves_go_through_while_the_mail_server_hangs(case, settings, server, monkeypatch):
    monkeypatch.setattr(outbox, "PATIENCE", 120)
    server.hangs = True
    sender = threading.Thread(target=send_due_mail, args=(case.db, settings))
    sender.start()
    assert server.reached.wait(60)
    case.rate("ann", 0, 3)
    mention(case)
    assert sender.is_alive()
    server.hangs = False
    sender.join()


def test_admins_see_what_failed_and_can_send_it_to_a_mended_address(case, settings, server, login):
    ada = login("ada")
    server.to_address = "550 No <b>such</b> user"
    send_due_mail(case.db, settings)
    assert told(case.db, "ada") == ["Mail could not be delivered."]
    assert "550 No &lt;b&gt;such" in ada.get("/admin/deliveries?troubled=yes").text

    server.to_address = "250 OK"
    give_address(case.db, "ann.lee@example.org")
    ada.post("/admin/deliveries/again")
    send_due_mail(case.db, settings)
    assert [letter["To"] for letter in server.letters] == ["ann.lee@example.org"]


def test_an_invitation_is_mailed_once_with_a_link_that_is_stored_nowhere(db, settings, server, login, client):
    sam, form = login("sam"), {"name": "cleo", "address": "cleo@example.org", "once": "a" * 43}
    for _ in range(2):  # a reload
        page = sam.post("/invite", data=form).text
        assert "being mailed to cleo@example.org" in page
    send_due_mail(db, settings)
    [letter] = server.letters
    mailed, shown = link_in(letter), re.search(r"/welcome/[\w-]+", page)[0]
    with db.read() as conn:
        stored = repr([conn.execute(select(table)).all() for table in all_tables()])
    assert mailed[-20:] not in stored and shown[-20:] not in stored

    assert client.post(mailed, data={"password": PASSWORD, "password_again": PASSWORD}).status_code in (302, 303)
    assert [client.get(link).status_code for link in (mailed, shown)] == [404, 404]


def test_a_link_that_was_replaced_is_not_mailed(case, settings, server, run):
    give_address(case.db, None, Frequency.NEVER)
    env = {f"PIPSERVER_{name.upper()}": str(value) for name, value in server.settings.items()}
    for _ in range(2):
        assert "ann@example.org" in run("user", "reset", "ann", env=env).stderr
    send_due_mail(case.db, settings)
    assert [one.state for one in deliveries(case.db)] == ["sent", "dropped"]


def test_moving_ones_own_mail_takes_the_password(db, api, login):
    ann, wish = api("ann"), {"address": "thief@example.org"}
    with db.write() as tx:
        store_password(tx, "ann", PASSWORD)
    assert ann.patch("/api/v1/me/mail", json=wish).status_code == 422
    assert login("ann").post("/inbox/mail/address", data=wish).status_code == 422
    assert ann.get("/api/v1/me/mail").json["address"] == ""
    assert ann.patch("/api/v1/me/mail", json=wish | {"current_password": PASSWORD}).json["address"] == wish["address"]


@pytest.mark.parametrize("address", ["ann", "a@example.org, b@example.org", "a@example.org\r\nBcc: b@example.org"])
def test_only_one_plain_address_is_taken(case, address):
    with pytest.raises(Invalid, match="one mail address"):
        give_address(case.db, address)


def test_old_notices_go_and_a_reminder_still_is_not_repeated(case):
    mention(case, once="late")
    age_notices(case.db, days=-KEPT_DAYS - 1)
    mention(case, "/new")
    forget_old(case.db)
    mention(case, once="late")
    assert len(told(case.db, "ann")) == 1


def test_settings_that_would_send_useless_links_or_a_bare_password_are_refused():
    with pytest.raises(Invalid, match="public_url"):
        Settings(smtp_host="localhost", mail_from="pip@example.org")
    whole = {"smtp_host": "mail.example.org", "mail_from": "pip@example.org", "public_url": "https://example.org"}
    with pytest.raises(Invalid, match="unencrypted"):
        Settings(**whole, smtp_user="pip", smtp_security="none")


@pytest.fixture
def certificate(tmp_path):
    """A file with a new key, and a certificate for 127.0.0.1 that it has signed itself."""
    key, today = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    day, hosts = datetime.timedelta(days=1), [x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, today - day, today + day)
    made = made.add_extension(x509.SubjectAlternativeName(hosts), critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "server.pem").write_bytes(private + made.public_bytes(pem))
    return file


@pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")  # the mail server's own use of it
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_the_password_goes_only_to_a_server_whose_certificate_holds(
    case, settings, start_mail_server, certificate, monkeypatch, security
):
    context, passwords = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(certificate)

    def check(server, session, envelope, mechanism, given):
        passwords.append(given.password)
        return AuthResult(success=True)

    encrypted = {"tls_context" if security == "starttls" else "ssl_context": context}
    server = start_mail_server(**encrypted, authenticator=check, auth_require_tls=False)
    settings = settings.but(smtp_port=server.port, smtp_security=security, smtp_user="pip", smtp_password="hush")
    send_due_mail(case.db, settings)
    assert passwords == [] and "certificate" in deliveries(case.db)[0].fault

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    let_time_pass(case.db)
    send_due_mail(case.db, settings)
    assert (passwords, len(server.letters)) == ([b"hush"], 1)


def test_a_server_that_cannot_encrypt_gets_nothing(case, settings, server):
    send_due_mail(case.db, settings.but(smtp_security="starttls"))
    assert server.letters == [] and "STARTTLS" in deliveries(case.db)[0].fault
