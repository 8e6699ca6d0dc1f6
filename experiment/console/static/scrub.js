// Shows the moment of a trial that the slider stands at. Only one frame is asked for at a time.
"use strict";

const slider = document.getElementById("time");
const frame = document.getElementById("frame");
const playButton = document.getElementById("play");
const summaryAddress = frame.src;
let isLoading = false;
let playing = null;

async function showFrame() {
  document.getElementById("clock").textContent = `${Number(slider.value).toFixed(1)} s`;
  if (isLoading) return;
  isLoading = true;
  const wanted = slider.value;
  frame.src = `${summaryAddress}&t=${wanted}`;
  await frame.decode().catch(() => {});
  frame.dataset.time = wanted;
  isLoading = false;
  if (slider.value !== wanted) showFrame();
}

function stop() {
  clearInterval(playing);
  playing = null;
  playButton.textContent = "Play";
}

function play() {
  if (Number(slider.value) >= Number(slider.max)) slider.value = slider.min;
  const zeroMs = performance.now() - 1000 * slider.value;
  playButton.textContent = "Pause";
  playing = setInterval(() => {
    slider.value = (performance.now() - zeroMs) / 1000;
    showFrame();
    if (Number(slider.value) >= Number(slider.max)) stop();
  }, 100);
}

playButton.addEventListener("click", () => (playing ? stop() : play()));
slider.addEventListener("input", () => {
  stop();
  showFrame();
});
