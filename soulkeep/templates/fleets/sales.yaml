# Closes deals, writes the material for them, and researches the accounts.
souls:
  - {name: Arrow, template: arrow}
  - {name: Flash, template: flash}
  - {name: Analyst, template: analyst}
