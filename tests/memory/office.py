"""A company's memories, and queries about them. Written and labelled by a model."""

# Each with a query that shares few of its words, or none.
ANSWERS = {
    "who signs off spending?": "The quarterly budget is approved by the finance director.",
    "is there a pet at work?": "Our office dog is a spaniel called Biscuit.",
    "can we release over Christmas?": "Deployments are frozen every December.",
    "what food should we avoid ordering?": "She has a severe peanut allergy.",
    "how much vacation do I get?": "Employees receive 28 days of paid annual leave.",
    "where do I leave my car?": "Staff parking is in the garage behind the warehouse.",
    "how do they like to be contacted?": "The customer prefers email to phone calls.",
    "getting money back": "Refunds are issued within 14 days of purchase.",
    "why was the site down?": "Tuesday's outage was caused by an expired TLS certificate.",
    "which city is his home?": "He moved to Lisbon last spring and rents a flat there.",
    "my computer is broken": "Faulty laptops go to the IT desk on the second floor.",
    "can I work from home?": "Remote work is allowed on Mondays and Fridays.",
    "does she have children?": "Her daughter starts primary school in September.",
    "what hot drink does he like?": "Takes his coffee black with no sugar.",
    "cheapest price we can offer": "Discounts above 15% need the sales director's consent.",
    "I forgot my login": "Passwords are reset through the self-service portal.",
    "when is salary paid?": "Payroll runs on the 25th of each month.",
    "what sport does he do?": "He runs marathons and trains every morning.",
    "which database do we use?": "The billing service stores everything in PostgreSQL.",
    "booking flights": "Business travel must be arranged through the agency.",
}
MEMORIES = list(ANSWERS.values())
UNRELATED = [
    "How do volcanoes form?",
    "quantum chromodynamics on a lattice",
    "Who painted the ceiling of the Sistine Chapel?",
    "the migration routes of arctic terns",
    "best opening moves in chess",
    "How far away is the Andromeda galaxy?",
    "medieval siege engines",
    "knitting a cable pattern",
    "What is the plot of Hamlet?",
    "photosynthesis in algae",
    "tuning a violin",
    "xqzt vbnm plkj",
]
