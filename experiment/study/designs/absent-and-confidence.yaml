# Interrupted search in which a fifth of the targets are absent, with a mask, and a rating beside the circle.
version: 3
blocks:
  # Feedback says whether the answer was right, and shows where the target was.
  - {task: search, trials: 5, practice: true, set: {search: {feedback: true}}}
  - {task: search, trials: 60}
search:
  generated_scenes: 65      # practice uses scenes too
  absent_share: 0.2         # at each budget
  budgets: {2: 1, 4: 1, 8: 1}   # saccades allowed: share of the trials
  mask_s: 0.1
  reports: [presence, location, circle, confidence]   # after "absent", place and circle are passed over
  confidence_points: 7
