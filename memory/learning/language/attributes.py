"""What a fact can be about, and how each is worded."""

from typing import NamedTuple

from memory.learning.language import names

NAME, HOME, EMPLOYER, LIKES, DISLIKES, PLAN = (
    "name",
    "home",
    "employer",
    "likes",
    "dislikes",
    "plan",
)
# "I have moved to Altura": a home or an employer, until something says which.
MOVE = "move"
SINGLE_VALUED = (NAME, HOME, EMPLOYER)


class Attribute(NamedTuple):
    importance: int
    says: str
    # If its values are nodes of the graph: the edge from the person, and the kind of node.
    relation: str = ""
    kind: str = names.NAMED


ATTRIBUTES = {
    NAME: Attribute(9, "is called {}"),
    EMPLOYER: Attribute(8, "works at {}", "works_at", names.ORGANIZATION),
    HOME: Attribute(7, "lives in {}", "lives_in", names.PLACE),
    MOVE: Attribute(8, "has moved to {}", "moved_to"),
    "origin": Attribute(7, "is from {}", "is_from", names.PLACE),
    "role": Attribute(7, "works as {}"),
    "team": Attribute(7, "is in the {} team", "member_of", names.ORGANIZATION),
    "manager": Attribute(7, "reports to {}", "reports_to", names.PERSON),
    LIKES: Attribute(7, "likes {}", "likes", names.TOPIC),
    DISLIKES: Attribute(7, "dislikes {}", "dislikes", names.TOPIC),
    "project": Attribute(7, "is working on {}", "works_on", names.PROJECT),
    "health": Attribute(8, "has this health or dietary need: {}"),
    "family": Attribute(7, "has in their household: {}"),
    "uses": Attribute(6, "uses {}", "uses", names.TECHNOLOGY),
    "goal": Attribute(6, "aims to {}"),
    "knows": Attribute(6, "knows {}", "knows", names.TOPIC),
    "studies": Attribute(6, "is learning {}", "studies", names.TOPIC),
    "contact": Attribute(6, "can be reached at {}"),
    "schedule": Attribute(6, "works {}"),
    PLAN: Attribute(5, "has this planned: {}"),
}
