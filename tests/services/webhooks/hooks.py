from standardwebhooks import Webhook

from tests.deployment import eventually, ok


class Hook:
    """A webhook together with its receiver."""

    def __init__(self, api, receiver, **fields):
        self.api, self.receiver, self.calls = api, receiver, receiver.calls
        made = ok(api.post("/v1/webhooks", json={"url": receiver.url, **fields}), 201)
        self.id, self.secret = made["id"], made["secret"]
        self.path = f"/v1/webhooks/{self.id}"

    def ping(self):
        return ok(self.api.post(f"{self.path}/ping"), 202)

    def change(self, **fields):
        return ok(self.api.patch(self.path, json=fields))

    def log(self, **params):
        return ok(self.api.get(f"{self.path}/deliveries", params=params))["items"]

    def ended(self, count=1):
        """The log, oldest first, once this many deliveries have ended."""
        eventually(lambda: sum(entry["status"] != "pending" for entry in self.log()) >= count)
        return self.log()[::-1]

    def verified(self):
        """What has arrived, as the specification's own library reads it."""
        return [Webhook(self.secret).verify(call.body, call.headers) for call in self.calls]


def status_codes(delivery):
    return [attempt["status_code"] for attempt in delivery["attempts"]]
