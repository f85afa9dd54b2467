// Finds the private parts of Jest's `Runtime` that the bridge needs. Jest 30.4 has moved them into objects of their own.
//
// Each method is bound at once. So a version that lacks one fails to load any test, rather than go unguarded.
"use strict";

/**
 * @typedef {object} Internals
 * @property {[object, string]} loadModule The holder and the name of the method that runs a module's file.
 * @property {[object, string]} transform Those of the method that gives a file's compiled source.
 * @property {(from: string, request: string) => string} resolve
 * @property {(from: string, request: string) => string | null} resolveManualMock
 * @property {(from: string, request: string) => boolean} isMocked
 * @property {() => boolean} mocksAll
 */

/**
 * @param {any} runtime
 * @returns {Internals}
 */
function internalsOf(runtime) {
  if (runtime.cjsLoader === undefined) {
    const shouldMock = bound(runtime, "_shouldMockCjs");
    const getMockModule = bound(runtime._resolver, "getMockModule");
    return {
      loadModule: [runtime, "_loadModule"],
      transform: [runtime, "transformFile"],
      resolve: bound(runtime, "_resolveCjsModule"),
      resolveManualMock: (from, request) => getMockModule(from, request, { conditions: runtime.cjsConditions }),
      isMocked: (from, request) => shouldMock(from, request, runtime._explicitShouldMock),
      mocksAll: () => runtime._shouldAutoMock !== false,
    };
  }
  const shouldMock = bound(runtime.mockState, "shouldMockCjs");
  return {
    loadModule: [runtime.cjsLoader, "loadModule"],
    transform: [runtime.transformCache, "transform"],
    resolve: bound(runtime._resolution, "resolveCjs"),
    resolveManualMock: bound(runtime._resolution, "getCjsMockModule"),
    isMocked: (from, request) => shouldMock(from, request).shouldMock,
    mocksAll: () => runtime.mockState.shouldAutoMock !== false,
  };
}

/**
 * @param {any} holder
 * @param {string} name
 */
function bound(holder, name) {
  if (typeof holder?.[name] !== "function") {
    throw new Error(`Split tests need Jest 28 to 30, and this version has no ${name}.`);
  }
  return holder[name].bind(holder);
}

module.exports = { bound, internalsOf };
