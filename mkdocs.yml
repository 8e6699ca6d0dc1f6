site_name: gazeforage
strict: true
use_directory_urls: false  # so that the site opens from a disk, with no server
theme: {name: readthedocs, highlightjs: false}
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
markdown_extensions: [tables, fenced_code]
nav:
  - Start:
      - index.md
      - install.md
      - tutorial.md
      - glossary.md
      - limits.md
      - upgrade.md
  - Design:
      - design-a-study.md
      - designs.md
      - arrays.md
      - items.md
      - orders.md
      - changes.md
      - staircases.md
      - languages.md
      - protocol.md
  - Pilot:
      - pilot.md
      - fit-agents.md
      - plan-sample-size.md
  - Collect data:
      - console.md
      - run-a-session.md
      - devices.md
      - run-sheet.md
      - first-session.md
      - share-and-withdraw.md
  - Analyse:
      - analyse.md
      - report.md
      - measures.md
      - export.md
      - columns.md
  - The models:
      - guided.md
      - vf.md
      - nnelm.md
      - figures.md
      - citations.md
  - Program:
      - python.md
      - api.md
      - add-an-agent.md
      - add-a-task.md
      - add-a-tracker.md
      - architecture.md
