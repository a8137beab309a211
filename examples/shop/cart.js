// The discount is wrong on purpose, to give the tests something to report.
export const total = (prices, discount = 0) => prices.reduce((sum, price) => sum + price, 0) - discount / 10;
