"""Handing one mail to the mail server."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate

from pipserver.config import Settings
from pipserver.notifications import outbox
from pipserver.notifications.outbox import Message, Undelivered


def send_mail(settings: Settings, address: str, message: Message) -> None:
    """Raises `Undelivered` unless the server has taken it."""
    try:
        with closing(_connect(settings)) as server:
            if settings.smtp_security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if settings.smtp_user:
                server.login(settings.smtp_user, settings.smtp_password)
            server.send_message(_letter(settings, address, message), settings.mail_from, [address])
            with suppress(OSError):  # it has been taken, however the server says goodbye
                server.quit()
    except smtplib.SMTPRecipientsRefused as refusal:
        [(code, words)] = refusal.recipients.values()
        raise Undelivered(f"The mail server refused the address: {_reply(code, words)}", final=code >= 500) from None
    except smtplib.SMTPResponseException as refusal:
        raise Undelivered(f"The mail server answered: {_reply(refusal.smtp_code, refusal.smtp_error)}") from None
    except (OSError, ValueError) as fault:
        raise Undelivered(f"The mail server could not be used: {fault}") from None


def _connect(settings: Settings) -> smtplib.SMTP:
    place = settings.smtp_host, settings.smtp_port
    if settings.smtp_security == "tls":
        return smtplib.SMTP_SSL(*place, timeout=outbox.PATIENCE, context=ssl.create_default_context())
    return smtplib.SMTP(*place, timeout=outbox.PATIENCE)


def _letter(settings: Settings, address: str, message: Message) -> EmailMessage:
    name, _, domain = str(settings.mail_from).partition("@")
    letter = EmailMessage(SMTP.clone(cte_type="7bit"))  # which every server can carry
    letter["From"] = Address("pipserver", name, domain)
    letter["To"] = address
    letter["Subject"] = f"[pipserver] {message.subject}"
    letter["Date"] = formatdate()
    letter["Message-ID"] = f"<{message.key}@{domain}>"
    letter["Auto-Submitted"] = "auto-generated"  # so that no out-of-office note comes back
    letter.set_content(message.body)
    return letter


def _reply(code: int, words: bytes | str) -> str:
    return f"{code} {words.decode(errors='replace') if isinstance(words, bytes) else words}"
