# A named object is sought through a window or round a scotoma, with or without a glimpse of the scene first.
version: 3
factors:
  view:
    varies: blocks
    levels:                 # the circle follows gaze; trials.csv has its lag
      window: {search: {window: {radius_deg: 3, hides: outside, with: grey}}}
      scotoma: {search: {window: {radius_deg: 1.5, hides: inside, with: blur}}}
  glimpse:
    varies: trials
    levels:
      given: {search: {preview_s: 0.25}}   # of the whole scene, before the cue
      withheld: {}
blocks:
  - {task: search, trials: 20, cross: [view, glimpse]}
search:
  generated_scenes: 40
  cue: word                 # the built-in names are English; a scene table has `cue_text` for your own
  mask_s: 0.05              # after the preview, and after the search
  budgets: null             # the search ends when gaze finds the target, or at the time limit
  time_limit_s: 15
  reports: [location]
