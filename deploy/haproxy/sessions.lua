-- The parts of session routing that haproxy.cfg cannot say.

-- Longer than a host takes to drain and start again.
local restart_seconds = 60

-- The `session` field of a multipart body, which may come after binary files.
core.register_fetches("form_session", function(txn)
  return (txn.sf:req_body() or ""):match('; *name="?session"?\r\n.-\r\n(ses_%w+_%x+)\r\n') or ""
end)

-- Finds the session's host among the servers of the backend `hosts`. A caller can thus reach no other address.
core.register_action("find_host", { "http-req" }, function(txn)
  local server = core.backends.hosts.servers[txn:get_var("txn.session"):match("^%a+_(%w+)_") or ""]
  if not server then return end

  -- A draining host refuses new runs, so they wait here. Files, abort and cancel go through at once.
  if txn.sf:method() == "POST" and not txn.sf:path():find("^/sessions/") then
    for _ = 1, restart_seconds * 10 do
      if server:get_stats().status:find("^UP") then break end
      core.msleep(100)
    end
  end

  local address, port = server:get_addr():match("^%[?(.-)%]?:(%d+)$")
  txn:set_var("txn.host_address", address)
  txn:set_var("txn.host_port", tonumber(port))
end)
