"""Messages in response bodies. A dump to JSON words them; a plain dump keeps them as data."""

from typing import Annotated, Any, NotRequired

from pydantic import BeforeValidator, Field, InstanceOf, PlainSerializer, WithJsonSchema

# Pydantic needs this TypedDict before Python 3.12.
from typing_extensions import TypedDict

from app.infra.messages.message import Message
from app.infra.messages.wording import options_named, word


class Notice(TypedDict):
    """Something that was left out or assumed, or a reason to trust an answer less."""

    code: Annotated[str, Field(description="Stable, for programs.")]
    message: Annotated[str, Field(description="For people.")]
    options: NotRequired[
        Annotated[list[str], Field(description="For the console: those it advises on.")]
    ]


def as_notice(message: Message) -> Notice:
    notice: Notice = {"code": message.code, "message": word(message)}
    if options := options_named(message):
        notice["options"] = options
    return notice


def worded(document: Any) -> Any:
    """A JSON document as users get it: a message in a list is a notice, and any other is text."""
    if isinstance(document, dict):
        return {name: worded(value) for name, value in document.items()}
    if isinstance(document, list):
        return [as_notice(each) if isinstance(each, Message) else worded(each) for each in document]
    return word(document) if isinstance(document, Message) else document


Sentence = Annotated[
    InstanceOf[Message],
    PlainSerializer(worded, when_used="json"),
    WithJsonSchema({"type": "string"}),
]
Notices = Annotated[
    list[InstanceOf[Message]],
    BeforeValidator(lambda messages: messages, json_schema_input_type=list[Notice]),
    PlainSerializer(worded, list[Notice], when_used="json"),
]
