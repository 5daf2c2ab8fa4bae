#pragma once

namespace rota::store {

/// What Store::read() and a Write lend. Only this folder knows what it is, so a borrower can do
/// nothing with it but hand it to the store's functions. Those throw an Error with
/// Cause::unavailable when the database fails.
class Connection;

}  // namespace rota::store
