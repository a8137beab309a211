import assert from 'node:assert/strict';
import test from 'node:test';
import { total } from './cart.js';

test('adds up the prices', () => assert.equal(total([12, 30]), 42));
test('takes off a discount', () => assert.equal(total([12, 30], 10), 32));
