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
      - commands.md
      - upgrade.md
  - Design:
      - design-a-study.md
      - designs.md
      - stimuli.md
      - arrays.md
      - items.md
      - orders.md
      - changes.md
      - staircases.md
      - languages.md
      - protocol.md
  - Pilot:
      - pilot.md
      - large-pilots.md
      - fit-agents.md
      - plan-sample-size.md
  - Collect data:
      - console.md
      - rig.md
      - run-a-session.md
      - devices.md
      - run-sheet.md
      - first-session.md
      - data-quality.md
      - share-and-withdraw.md
  - Analyse:
      - analyse.md
      - report.md
      - measures.md
      - interest-areas.md
      - export.md
      - replay.md
      - columns.md
  - The models:
      - guided.md
      - vf.md
      - nnelm.md
      - evaluate.md
      - figures.md
      - citations.md
  - Program:
      - python.md
      - api.md
      - add-an-agent.md
      - add-a-task.md
      - add-a-tracker.md
      - architecture.md
