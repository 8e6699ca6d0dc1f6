// Draws the participant's screen with their gaze, and a close view in which one degree is plain to see.
"use strict";

const GAZE_COLOUR = "#ff2aa0";
const CLOSE_UP_DEG = 5;
const TRAIL_MS = 600;

class Mirror {
  constructor(canvas, closeUp) {
    this.canvas = canvas;
    this.closeUp = closeUp;
    this.picture = null;
    this.trail = [];
  }

  async take(picture) {
    if (picture === null) {
      this.picture = null;
    } else if (picture.source) {
      const image = new Image();
      image.src = picture.source;
      await image.decode();
      this.picture = { name: picture.name, origin: picture.origin_px, image };
    }
  }

  draw(session) {
    const pen = this.canvas.getContext("2d");
    const closePen = this.closeUp.getContext("2d");
    closePen.resetTransform();
    closePen.fillStyle = "#3c4450";
    closePen.fillRect(0, 0, this.closeUp.width, this.closeUp.height);
    if (this.picture === null) return this.drawWords(pen, session.phase.replaceAll("_", " "));
    const { image, origin } = this.picture;
    const onPicture = ([x, y]) => [x + origin[0], y + origin[1]];
    const gaze = session.gaze_px && onPicture(session.gaze_px);
    const degree = session.seat.px_per_deg;
    if (this.canvas.width !== image.width) this.canvas.width = image.width;
    if (this.canvas.height !== image.height) this.canvas.height = image.height;
    pen.drawImage(image, 0, 0);
    this.drawTrail(pen, gaze);
    if (gaze) this.drawGaze(pen, gaze, degree, 4);
    const centre = session.spot ? onPicture([session.spot.x_px, session.spot.y_px]) : gaze;
    if (centre) this.drawCloseUp(closePen, centre, gaze, degree);
  }

  drawWords(pen, words) {
    if (this.canvas.width < 600) Object.assign(this.canvas, { width: 1144, height: 1080 });
    pen.fillStyle = "#3c4450";
    pen.fillRect(0, 0, this.canvas.width, this.canvas.height);
    Object.assign(pen, { fillStyle: "#fff", font: "56px system-ui", textAlign: "center" });
    pen.fillText(words[0].toUpperCase() + words.slice(1), this.canvas.width / 2, this.canvas.height / 2);
  }

  drawTrail(pen, gaze) {
    const nowMs = performance.now();
    this.trail = gaze ? [...this.trail.filter((point) => nowMs - point.ms < TRAIL_MS), { gaze, ms: nowMs }] : [];
    pen.beginPath();
    for (const point of this.trail) pen.lineTo(...point.gaze);
    Object.assign(pen, { strokeStyle: `${GAZE_COLOUR}90`, lineWidth: 4, lineJoin: "round" });
    pen.stroke();
  }

  // A cross, in a ring whose radius is one degree.
  drawGaze(pen, [x, y], radius, width) {
    const arm = 3 * width;
    pen.beginPath();
    if (radius) pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.moveTo(x - arm, y);
    pen.lineTo(x + arm, y);
    pen.moveTo(x, y - arm);
    pen.lineTo(x, y + arm);
    this.strokeEdged(pen, GAZE_COLOUR, width);
  }

  drawCloseUp(pen, [x, y], gaze, degree) {
    const scale = this.closeUp.width / (CLOSE_UP_DEG * degree);
    const middle = this.closeUp.width / 2;
    pen.setTransform(scale, 0, 0, scale, middle - scale * x, middle - scale * y);
    pen.drawImage(this.picture.image, 0, 0);
    for (const degrees of [1, 2]) {
      pen.beginPath();
      pen.arc(x, y, degrees * degree, 0, 2 * Math.PI);
      this.strokeEdged(pen, "#1c222b", 1.5 / scale);
    }
    if (gaze) this.drawGaze(pen, gaze, 0, 7 / scale);
  }

  strokeEdged(pen, colour, width) {
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 * width });
    pen.stroke();
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.stroke();
  }
}
