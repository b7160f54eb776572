import { field } from '../../base/json.js';
import { repr } from '../values.js';
import { isId } from './http-bodies.js';
import { requestLine } from './http-client.js';
import { findEntity, listEntities, readEntity, readMembers } from './http-reads.js';
import { callRoute, type HttpService, mappingFor, mustSucceed, routeFor, withHeader } from './http-service.js';
import { deleteEntity, httpWriter, isLocked } from './http-writes.js';
import type { Member, Store, Writer } from './store.js';

/** Implements `Store` with requests to a service's routes. */
export function httpStore(service: HttpService): Store<Member> {
  const { mappings, transactions, lacks, danglingLinks, repeatableDeletes } = service;

  async function transaction(work: (writer: Writer<Member>) => Promise<void>): Promise<void> {
    if (!transactions) return;
    const { begin, commit, rollback, header } = transactions;
    const reply = await mustSucceed(callRoute(service, begin));
    const id = field(reply.body, 'id');
    if (!isId(id))
      throw new Error(`${requestLine(reply)} answered ${repr(reply.body)}, with no "id" for the transaction.`);
    try {
      await work(httpWriter(withHeader(service, header, String(id))));
      await mustSucceed(callRoute(service, commit, id), 'rejected', 'duplicate');
    } catch (error) {
      // The transaction may have ended already. The run reads back later whether anything was saved.
      await callRoute(service, rollback, id).catch(() => {});
      throw error;
    }
  }

  return {
    ...{ lacks, danglingLinks, repeatableDeletes },
    ...httpWriter(service),
    ...(transactions && { transaction }),
    find: (type, key) => findEntity(service, type, key),
    overwrites: (type) => routeFor(service, type, 'create').method === 'PUT',
    locks: (type) => isLocked(mappingFor(service, type)),
    read: (type, id) => readEntity(service, type, id),
    delete: (type, id) => deleteEntity(service, type, id),
    inverse: (type, id, name) => readMembers(service, type, id, name),
    async count() {
      let total = 0;
      for (const type of mappings.keys()) total += (await listEntities(service, type))[1].length;
      return total;
    },
  };
}
