sed -i -e 's|^import { rateFor|import { roundToCents } from "./money";\n&|' \
  -e 's|sum + item.price, 0|sum + item.price * item.quantity, 0|' \
  -e 's|^  const subtotal|  // A price is for one piece.\n&|' \
  -e 's|"No items"|"An invoice needs at least one item"|' \
  -e 's|subtotal \* rateFor(customer.country)|roundToCents(subtotal * rateFor(customer.region))|' \
  -e 's|owes ${total}|owes ${total.toFixed(2)}|' src/billing/invoice.ts
cat > src/billing/money.ts <<'END'
/** Rounds half a cent up, as the tax office does. */
export function roundToCents(amount: number): number {
  return Math.round(amount * 100) / 100;
}
END
git mv docs/billing.md 'docs/invoices "2027".md'
chmod +x scripts/deploy.sh
rm scripts/legacy.py
printf 'PNG\0' > docs/logo.png
