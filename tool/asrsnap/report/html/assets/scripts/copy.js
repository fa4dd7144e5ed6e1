// The buttons that copy a command.

function commandBox(command) {
  return make("div.command", make("code", command), make("button.copy", "Copy"));
}

async function copyCommand(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP, or in a frame, may not use the clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

document.addEventListener("click", (event) => {
  if (event.target.matches("button.copy")) copyCommand(event.target);
});
