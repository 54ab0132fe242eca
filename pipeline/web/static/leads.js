// Puts the whole list of leads in place of the published ones, once the model has worked it out.
const notice = document.getElementById("working");
try {
  const response = await fetch(notice.querySelector("a").href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const whole = page.getElementById("leads");
  if (whole) document.getElementById("leads").replaceWith(whole);
  else if (response.redirected) location.reload(); // The session has ended. Signing in leads back here.
  else notice.firstChild.textContent = `${page.querySelector('[role="alert"]').textContent} `;
} catch {
  notice.firstChild.textContent = `${document.body.dataset.offline} `;
}
