// Starts `spvray dap` for each debugging session.

const vscode = require("vscode");

/** @param {vscode.DebugSession} session */
function createDebugAdapterDescriptor(session) {
  const command = vscode.workspace.getConfiguration("spvray").get("path", "spvray");
  return new vscode.DebugAdapterExecutable(command, ["dap"], { cwd: session.workspaceFolder?.uri.fsPath });
}

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
  const factory = { createDebugAdapterDescriptor };
  context.subscriptions.push(vscode.debug.registerDebugAdapterDescriptorFactory("spvray", factory));
};
