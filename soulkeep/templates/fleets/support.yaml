# Answers customers, writes the help pages, and looks for what keeps going wrong.
souls:
  - {name: Harbor, template: harbor}
  - {name: Flash, template: flash, scope: "org:support:*"}
  - {name: Analyst, template: analyst, scope: "org:support:*"}
