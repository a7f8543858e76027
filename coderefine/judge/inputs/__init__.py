"""Makes, grows and shrinks the inputs on which two versions are compared."""
