// Follows a running command, and reloads the page when it has ended.
"use strict";

async function followJob() {
  try {
    const reply = await fetch(`/api/job${location.search}`);
    const job = reply.ok ? await reply.json() : {}; // a withdrawal may have erased it
    if (job.state !== "running") return location.reload();
    const bar = document.getElementById("progress");
    if (job.percent === null) bar.removeAttribute("value");
    else bar.value = job.percent;
    document.getElementById("words").textContent = job.words;
    Object.assign(document.getElementById("output"), { textContent: job.output, hidden: !job.output });
  } catch {
    document.getElementById("words").textContent = "The console does not answer";
  }
  setTimeout(followJob, 400);
}

if (document.getElementById("progress")) followJob();
