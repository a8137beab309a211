// Playwright has no switch for this. Each webServer becomes a plugin object, the only kind that is
// given this field, and it is disarmed at that moment. A baseURL that follows from its port stays.
Object.defineProperty(Object.prototype, '_checkPortOnly', {
  set() {
    this.setup = this.teardown = async () => {};
  },
});

// Should a later release rename the field, the run fails before it starts a server.
const { spawn } = childProcess;
childProcess.spawn = (...args) => {
  if (new Error().stack.includes('WebServerPlugin')) {
    throw new Error('start_server=false does not work with this release of Playwright.');
  }
  return spawn(...args);
};
