"""An identity provider, with a key of kind `scim`."""

from urllib.parse import urlencode

from tests.cast import Caller

CORE = "urn:ietf:params:scim:schemas:core:2.0"
ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
PATCH = "urn:ietf:params:scim:api:messages:2.0:PatchOp"


def path_of(resource):
    return f"/scim/v2/{resource['meta']['resourceType']}s/{resource['id']}"


class Provider(Caller):
    @classmethod
    def of(cls, company, issuer=None):
        return cls((issuer or company.owner).post("keys", name="Okta", kind="scim")["key"])

    def add_user(self, name, status=201, /, **attributes):
        body = {"schemas": [f"{CORE}:User"], "userName": name} | attributes
        return self.post("/scim/v2/Users", status, **body)

    def add_group(self, name, *users, status=201):
        members = [{"value": user["id"]} for user in users]
        body = {"schemas": [f"{CORE}:Group"], "displayName": name, "members": members}
        return self.post("/scim/v2/Groups", status, **body)

    def change(self, resource, *operations, status=200):
        return self.patch(path_of(resource), status, schemas=[PATCH], Operations=operations)

    def set_active(self, user, is_active, status=200):
        return self.change(user, {"op": "replace", "value": {"active": is_active}}, status=status)

    def find(self, kind, status=200, **query):
        return self.get(f"/scim/v2/{kind}?{urlencode(query)}", status)

    def names(self, condition):
        return [user["userName"] for user in self.find("Users", filter=condition)["Resources"]]
